// Functions whose bodies are Python, and in-place twins. `umiak/_composed/` uses both.

#include "bindings/machinery/api.h"
#include "bindings/machinery/results.h"
#include "umiak/ops/elementwise/in_place.h"

namespace umiak::python {
namespace {

using Conversion = nb::object (*)(nb::handle, const Argument&);

nb::object unchanged(nb::handle value, const Argument& /*argument*/) { return nb::borrow(value); }

template <class T>
nb::object converted(nb::handle value, const Argument& argument) {
  return to_python(from_python<T>(value, argument));
}

nb::object checked_tensor(nb::handle value, const Argument& argument) {
  // A function that writes would write to a copy of the array.
  if (is_numpy_array(value) && !argument.function.ends_with('_')) {
    return to_python(from_python<Operand>(value, argument).tensor());
  }
  from_python<Tensor>(value, argument);
  return nb::borrow(value);
}

nb::object tensor_or_number(nb::handle value, const Argument& argument) {
  if (as_tensor(value) != nullptr) return nb::borrow(value);
  const Operand operand = from_python<Operand>(value, argument);
  return operand.is_tensor() ? to_python(operand.tensor()) : to_python(operand.scalar());
}

/// An argument with any other annotation reaches the body as it was given.
constexpr std::array<std::pair<std::string_view, Conversion>, 10> kConversions{{
    {"Tensor", checked_tensor},
    {"Tensor | float", tensor_or_number},
    {"list[Tensor]", converted<Tensors>},
    {"bool", converted<bool>},
    {"int", converted<int64_t>},
    {"list[int]", converted<std::vector<int64_t>>},
    {"float", converted<double>},
    {"complex", converted<Scalar>},
    {"str", converted<std::string>},
    {"DataType", converted<DType>},
}};

/// A parameter of a Python body.
struct Parameter {
  enum class Kind : uint8_t { Positional, Rest, Keyword };

  nb::object name;
  Kind kind;
  std::string annotation;

  /// `name`, which a call does not pass on.
  bool is_label() const { return PyUnicode_CompareWithASCIIString(name.ptr(), "name") == 0; }

  nb::object convert(nb::handle value, const Argument& argument) const {
    constexpr std::string_view kOptional = " | None";
    std::string_view type = annotation;
    if (type.ends_with(kOptional)) {
      if (value.is_none()) return nb::none();
      type.remove_suffix(kOptional.size());
    }
    const auto* entry =
        std::ranges::find(kConversions, type, &decltype(kConversions)::value_type::first);
    return (entry == kConversions.end() ? unchanged : entry->second)(value, argument);
  }
};

std::string annotation_of(nb::handle body, nb::handle name) {
  return from_python<std::string>(body.attr("__annotations__")[name], {"op", "each annotation"});
}

/// In the order of a signature. Python's own lists `*args` last.
std::vector<Parameter> parameters_of(nb::handle body) {
  const nb::object code = body.attr("__code__");
  const auto flags = nb::cast<int>(code.attr("co_flags"));
  Check{"op"}.type((flags & CO_VARKEYWORDS) == 0, "a body cannot take **keywords");
  const auto names = nb::borrow<nb::tuple>(code.attr("co_varnames"));
  const auto positional = nb::cast<size_t>(code.attr("co_argcount"));
  const size_t named = positional + nb::cast<size_t>(code.attr("co_kwonlyargcount"));
  std::vector<Parameter> parameters;
  const auto add = [&](size_t i, Parameter::Kind kind) {
    parameters.push_back({names[i], kind, annotation_of(body, names[i])});
  };
  for (size_t i = 0; i < positional; ++i) add(i, Parameter::Kind::Positional);
  if ((flags & CO_VARARGS) != 0) add(named, Parameter::Kind::Rest);
  for (size_t i = positional; i < named; ++i) add(i, Parameter::Kind::Keyword);
  return parameters;
}

nb::object run_body(nb::handle body, std::span<const Parameter> parameters,
                    Definition::Values values, Definition::Names names) {
  nb::list positional;
  const nb::dict keywords;
  size_t next = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_label()) {
      if (parameter.kind == Parameter::Kind::Positional) positional.append(nb::none());
      continue;
    }
    const nb::handle value = values[next];
    const Argument& argument = names[next++];
    if (parameter.kind == Parameter::Kind::Keyword) {
      keywords[parameter.name] = parameter.convert(value, argument);
    } else if (parameter.kind == Parameter::Kind::Rest) {
      for (const nb::handle item : value) positional.append(parameter.convert(item, argument));
    } else {
      positional.append(parameter.convert(value, argument));
    }
  }
  return body(*positional, **keywords);
}

nb::object compose(nb::handle function) {
  const nb::object body = nb::borrow(function);
  const std::vector<Parameter> parameters = parameters_of(body);
  std::vector<std::string> types;
  for (const Parameter& parameter : parameters) {
    if (!parameter.is_label()) types.push_back(parameter.annotation);
  }
  const size_t arity = types.size();
  types.push_back(annotation_of(body, nb::str("return")));
  return make_function({
      .signature = from_python<std::string>(body.attr("__name__"), {"op", "the name"}) + "(...)",
      .doc = from_python<std::string>(body.attr("__doc__"), {"op", "the docstring"}),
      .arity = arity,
      .invoke = [=](auto values, auto names) { return run_body(body, parameters, values, names); },
      .types = [types] { return types; },
      .prototype = body,
  });
}

nb::object in_place_twin(nb::handle function, int64_t position, bool may_replace) {
  Definition twin = definition_of(function);
  const std::string name = twin.name();
  twin.signature.insert(name.size(), "_");
  twin.doc = "Writes the result of `" + name + "` over its operand, and returns that.";
  twin.invoke = [=, invoke = twin.invoke](Definition::Values values, Definition::Names names) {
    const auto at = static_cast<size_t>(position);
    const std::string_view op = names[at].function;
    const Tensor& target = from_python<Tensor>(values[at], names[at]);
    const Tensor result = from_python<Tensor>(invoke(values, names), {op, "its result"});
    const bool fits = agree(result.shape(), target.shape()) && result.dtype() == target.dtype();
    if (result.is(target)) return nb::borrow(values[at]);
    if (may_replace && (!fits || result.base().is(target.base()))) {
      replace_in_place(op, target, result);
    } else {
      update_in_place(op, target, 0, [&](const Tensor&, const Operand&) { return result; });
    }
    return nb::borrow(values[at]);
  };
  return make_function(std::move(twin));
}

const Family kComposed([](Api& api) {
  api.internal("compose(body)", "Returns a function of umiak's that runs a Python body.", compose);
  api.internal("in_place_twin(function, position, may_replace)",
               "Returns `function_`, which writes the result over the argument at `position`.",
               in_place_twin);
});

}  // namespace
}  // namespace umiak::python
