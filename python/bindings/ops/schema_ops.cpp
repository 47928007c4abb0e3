// `paddle._C_ops`: a function for each row of the schema.

#include "bindings/machinery/api.h"
#include "bindings/machinery/autocast.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/observed.h"
#include "bindings/machinery/results.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/schema/apply.h"

namespace umiak::python {
namespace {

using schema::Parameter;
using schema::Schema;
using schema::Type;

/// Reads a call's arguments by its op's schema.
class Reader {
 public:
  explicit Reader(const Schema& op) : op_(op) {}

  void read(const Parameter& parameter, nb::handle value) {
    const Argument argument{op_.name, parameter.name};
    const bool is_optional = parameter.type == Type::OptionalTensor ||
                             parameter.type == Type::OptionalTensors ||
                             parameter.type == Type::DataType || parameter.type == Type::Place;
    if (value.is_none() && is_optional) return;
    if (parameter.type == Type::Place) {
      place = from_python<Place>(value, argument);
    } else if (parameter.target.empty()) {
      return;
    } else if (parameter.type == Type::Tensor || parameter.type == Type::OptionalTensor) {
      arguments.inputs[parameter.target] = {from_python<Tensor>(value, argument)};
    } else if (parameter.is_tensor()) {
      Tensors list = from_python<Tensors>(value, argument);
      if (!list.empty()) arguments.inputs[parameter.target] = std::move(list);
    } else if (parameter.type == Type::Scalar) {
      read_number(parameter, value, argument);
    } else if (parameter.type == Type::IntArray) {
      read_integers(parameter, value, argument);
    } else {
      arguments.attributes[parameter.target] = constant(parameter.type, value, argument);
    }
  }

  schema::Arguments arguments;
  std::optional<Place> place;

 private:
  /// An operator finds a computed attribute in a slot of its own, or else of the attribute's name.
  Tensors& slot(std::string_view own, const Parameter& parameter) {
    return arguments.inputs[own.empty() ? parameter.target : std::string(own)];
  }

  void read_number(const Parameter& parameter, nb::handle value, const Argument& argument) {
    const Tensor* tensor = as_tensor(value);
    if (tensor != nullptr && tensor->is_symbol()) {
      slot(parameter.slots.whole, parameter) = {*tensor};
    } else {
      arguments.attributes[parameter.target] = from_python<Scalar>(value, argument);
    }
  }

  void read_integers(const Parameter& parameter, nb::handle value, const Argument& argument) {
    const Lengths integers = from_python<Lengths>(value, argument);
    const bool has_slot = !parameter.slots.elements.empty();
    if (!integers.is_computed() || has_slot)
      arguments.attributes[parameter.target] = listed(integers.known());
    for (size_t i = 0; integers.is_computed() && i < integers.size(); ++i) {
      slot(parameter.slots.elements, parameter)
          .push_back(integers.is_computed(i) ? integers[i].tensor()
                                             : full({{}, DType::Int64}, integers[i].scalar()));
    }
  }

  static std::vector<Scalar> listed(const auto& numbers) {
    return {numbers.begin(), numbers.end()};
  }

  static Attribute constant(Type type, nb::handle value, const Argument& argument) {
    switch (type) {
      case Type::Bool:
        return Scalar(!value.is_none() && from_python<bool>(value, argument));
      case Type::Int:
      case Type::Int64:
        return Scalar(from_python<int64_t>(value, argument));
      case Type::Float:
      case Type::Double:
        return Scalar(from_python<double>(value, argument));
      case Type::String:
        return from_python<std::string>(value, argument);
      case Type::DataType:
        return from_python<DType>(value, argument);
      case Type::ConstantIntArray:
      case Type::Ints:
      case Type::Int64s:
        return listed(from_python<std::vector<int64_t>>(value, argument));
      case Type::Floats:
      case Type::Doubles:
        return listed(from_python<std::vector<double>>(value, argument));
      case Type::Scalars:
        return from_python<std::vector<Scalar>>(value, argument);
      default:
        return from_python<Scalar>(value, argument);
    }
  }

  const Schema& op_;
};

/// Has `values` stand for the operands in the dtypes that `auto_cast` gives them, while the result
/// lives.
nb::object cast_operands(const Schema& op, std::vector<PyObject*>& values) {
  std::vector<PyObject**> operands;
  for (size_t i = 0; i < values.size(); ++i) {
    if (op.parameters[i].is_tensor()) operands.push_back(&values[i]);
  }
  const std::vector<std::string_view>& functions = op.row->autocast.functions.list();
  return autocast(functions.empty() ? op.name : functions[0], operands);
}

/// `written` is the operand that takes the first result.
nb::object call_op(const Schema& op, std::optional<size_t> written, const nb::args& given) {
  const Check check{op.name};
  check.type(given.size() <= op.parameters.size(), "takes at most ", op.parameters.size(),
             " arguments, got ", given.size());
  std::vector<PyObject*> values;
  for (const nb::handle value : given) values.push_back(value.ptr());
  const bool casts = !written && autocast_was_used && is_autocasting();
  const nb::object cast = casts ? cast_operands(op, values) : nb::object();
  Reader reader(op);
  for (size_t i = 0; const Parameter& parameter : op.parameters) {
    if (i < values.size()) {
      reader.read(parameter, values[i++]);
    } else if (parameter.fallback) {
      if (!parameter.target.empty())
        reader.arguments.attributes[parameter.target] = *parameter.fallback;
    } else {
      check.type(parameter.type == Type::Place, "argument '", parameter.name, "' is missing");
    }
  }
  const PlaceGuard here(reader.place ? reader.place : PlaceGuard::current());
  std::vector<Tensors> results = schema::apply(op, std::move(reader.arguments));

  nb::list visible;
  for (size_t i = 0; i < results.size(); ++i) {
    const schema::Result& result = op.results[i];
    if (i == 0 && written) {
      store(op.name, from_python<Tensor>(given[*written], {op.name, "its target"}), results[0][0]);
      visible.append(given[*written]);
    } else if (result.is_list) {
      visible.append(to_python(results[i]));
    } else if (!result.is_intermediate) {
      visible.append(results[i].empty() ? nb::none() : to_python(results[i][0]));
    }
  }
  return visible.size() == 1 ? nb::object(visible[0]) : nb::tuple(visible);
}

/// Each op under its name, and with an underscore after that, the form that writes to its first
/// operand.
nb::object op_functions() {
  nb::dict functions;
  for (const Schema& op : schema::all()) {
    // Lists of tensors exist only in files and in fluid.
    if (op.name.find("array") != std::string_view::npos && op.name != "full_int_array") continue;
    const auto add = [&](const std::string& name, std::optional<size_t> written) {
      functions[name.c_str()] = nb::cpp_function(
          [&op, written](const nb::args& given) {
            return observed(op.name, [&] { return call_op(op, written, given); });
          },
          nb::name(name.c_str()), (std::string(op.name) + std::string(op.row->signature)).c_str());
    };
    const std::string name(op.name);
    const bool has_result = !op.results.empty() && !op.results[0].is_list;
    add(name, has_result && name.ends_with('_') ? op.results[0].operand : std::nullopt);
    if (has_result && !name.ends_with('_') && op.parameters[0].type == Type::Tensor &&
        schema::find(name + "_") == nullptr) {
      add(name + "_", 0);
    }
  }
  return functions;
}

nb::object op_precisions() {
  constexpr std::array kNames{"widest", "low", "full", "always_full", "normalization", "untouched"};
  nb::list rows;
  for (const Schema& op : schema::all()) {
    const auto& [precision, functions] = op.row->autocast;
    std::vector<std::string> names(functions.list().begin(), functions.list().end());
    if (names.empty()) names.emplace_back(op.name);
    rows.append(nb::make_tuple(to_python(std::string(op.name)),
                               to_python(std::string(op.definition->type)),
                               kNames[static_cast<size_t>(precision)], to_python(names)));
  }
  return rows;
}

const Family kSchemaOps([](Api& api) {
  api.internal("op_functions()", "Returns a function for each of Paddle 3's ops, by its name.",
               op_functions);
  api.internal("op_precisions()",
               "Returns each op's name, its operator's, its precision, and its functions' names.",
               op_precisions);
});

}  // namespace
}  // namespace umiak::python
