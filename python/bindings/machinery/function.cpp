#include "bindings/machinery/function.h"

#include <structmember.h>

#include <array>
#include <memory>

#include "bindings/machinery/autocast.h"
#include "bindings/machinery/errors.h"
#include "bindings/machinery/observed.h"
#include "bindings/machinery/results.h"
#include "umiak/core/gpu.h"

namespace umiak::python {
namespace {

constexpr size_t kMostParameters = 20;

/// PyTorch's keywords, each with a parameter that it stands for where a function lacks it.
constexpr auto kOtherKeywords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"dim", "axis"},
    {"dims", "axis"},
    {"dims", "perm"},
    {"dims", "repeat_times"},
    {"dim", "axes"},
    {"tensor", "y"},
    {"values", "value"},
    {"input", "x"},
    {"tensors", "x"},
    {"other", "y"},
    {"exponent", "y"},
    {"size", "shape"},
    {"keepdims", "keepdim"},
    {"repeats", "repeat_times"},
    {"input", "arr"},
    {"input", "values"},
    {"x", "input"},
    {"axis", "dim"},
    {"dimension", "axis"},
    {"axis0", "dim0"},
    {"axis1", "dim1"},
    {"dim1", "axis1"},
    {"dim2", "axis2"},
    {"start_dim", "start_axis"},
    {"end_dim", "stop_axis"},
    {"sizes", "shape"},
    {"size", "shape_or_dtype"},
    {"shape", "shape_or_dtype"},
    {"dtype", "shape_or_dtype"},
    {"end", "stop"},
    {"steps", "num"},
    {"n", "num_rows"},
    {"m", "num_columns"},
    {"ord", "p"},
    {"A", "x"},
    {"B", "y"},
    {"obj", "x"},
    {"vec2", "y"},
    {"mat2", "y"},
    {"elements", "x"},
    {"test_elements", "test_x"},
    {"boundaries", "sorted_sequence"},
    {"from", "min"},
    {"to", "max"},
    {"lambd", "lam"},
    {"eps", "epsilon"},
    {"lambd", "threshold"},
    {"target", "label"},
    {"return_indices", "return_mask"},
    {"x1", "x"},
    {"x2", "y"},
    {"output_size", "output_sizes"},
    {"kernel_size", "kernel_sizes"},
    {"stride", "strides"},
    {"padding", "paddings"},
    {"dilation", "dilations"},
    {"indices", "num_or_indices"},
    {"sections", "num_or_indices"},
    {"indices_or_sections", "num_or_indices"},
});

/// These also take PyTorch's arguments, which have the axis before the index.
constexpr auto kAxisFirst = std::to_array<std::string_view>(
    {"gather", "index_add", "index_add_", "index_select", "scatter", "scatter_"});

bool may_be_spread(std::string_view parameter) {
  return parameter == "shape" || parameter == "perm" || parameter == "repeat_times";
}

std::string_view text_of(nb::handle string) { return nb::borrow<nb::str>(string).c_str(); }

/// Whether a call of one of those is in PyTorch's form.
bool gives_axis_first(std::span<PyObject* const> positional, PyObject* keywords) {
  if (positional.size() > 1) return PyLong_Check(positional[1]);
  return keywords != nullptr && PySequence_Contains(keywords, nb::str("dim").ptr()) == 1;
}

/// Whether a parameter of this annotation takes tensors as data, and not in place of numbers.
bool is_operand(std::string_view annotation) {
  return annotation.starts_with("Tensor") || annotation.starts_with("Sequence[Tensor") ||
         annotation.starts_with("list[Tensor") || annotation == "Any";
}

/// Where a call on these operands computes, and so makes the constants that it needs.
std::optional<Place> place_among(std::span<PyObject** const> operands) {
  std::optional<Place> place;
  for (PyObject** operand : operands) {
    for_tensors(*operand, [&](const Tensor& x) {
      if (x.place().is_gpu()) place = x.place();
      if (!place && !x.is_symbol()) place = Place{};
    });
  }
  return place ? place : PlaceGuard::current();
}

class Function {
 public:
  explicit Function(Definition definition)
      : definition_(std::move(definition)),
        name_(definition_.name()),
        has_axis_first_form_(!definition_.prototype.is_valid() &&
                             std::ranges::count(kAxisFirst, name_) > 0) {}

  const Definition& definition() const { return definition_; }
  const std::string& name() const { return name_; }

  /// A Python function with the same parameters. Python parses them, and only on first use.
  nb::handle prototype() {
    if (!prototype_.is_valid()) parse();
    return prototype_;
  }

  /// The other keywords that it takes for its parameters.
  std::vector<std::string> other_keywords() {
    prototype();
    std::vector<std::string> keywords;
    for (const auto& [other, own] : kOtherKeywords) {
      if (std::ranges::count(parameters_, own, &Parameter::text) > 0) keywords.emplace_back(other);
    }
    if (has_axis_first_form_)
      keywords.insert(keywords.end(), {"dim", "reduce", "source", "src", "value"});
    return keywords;
  }

  nb::object call(std::span<PyObject* const> positional, PyObject* keywords) {
    prototype();
    if (has_axis_first_form_ && gives_axis_first(positional, keywords)) {
      const nb::object other =
          nb::module_::import_("umiak._composed.axis_first").attr(name_.c_str());
      PyObject* result =
          PyObject_Vectorcall(other.ptr(), positional.data(), positional.size(), keywords);
      if (result == nullptr) throw nb::python_error();
      return nb::steal(result);
    }
    const Check check{name_};
    std::array<PyObject*, kMostParameters> slots{};
    const nb::object packed = take_positional(positional, slots);
    ResultKeywords results(name_, takes_dtype_);
    for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
      PyObject* keyword = PyTuple_GET_ITEM(keywords, i);
      PyObject* value = *(positional.data() + positional.size() + i);
      const size_t slot = find_keyword(keyword);
      if (slot == kNone) {
        check.type(results.take(text_of(keyword), value), "has no argument '", text_of(keyword),
                   "'");
        continue;
      }
      check.type(slots[slot] == nullptr, "argument '", parameters_[slot].text, "' is given twice");
      slots[slot] = value;
    }

    size_t count = 0;
    for (size_t slot = 0; slot < parameters_.size(); ++slot) {
      const Parameter& parameter = parameters_[slot];
      PyObject* value = slots[slot] != nullptr ? slots[slot] : parameter.fallback;
      check.type(value != nullptr, "argument '", parameter.text, "' is missing");
      if (slot != label_) {
        slots[count++] = value;
      } else if (value != Py_None && as_tensor(value) != nullptr) {
        // Anything else is as harmless as in Paddle, such as PyTorch's `inplace` in `relu(x,
        // True)`.
        Argument{name_, "name"}.refuse(value, "a string");
      }
    }
    if (loaded_gpu == nullptr && !autocast_was_used)
      return results.apply(invoke({slots.data(), count}));

    std::vector<PyObject**> operands;
    for (const size_t position : operands_) operands.push_back(&slots[position]);
    const std::optional<Place> among = place_among(operands);
    const PlaceGuard here(among ? among : results.device());
    const nb::object casts = is_autocasting() ? autocast(name_, operands) : nb::object();
    return results.apply(invoke({slots.data(), count}));
  }

 private:
  static constexpr size_t kNone = kMostParameters;

  /// Its Python objects belong to the prototype.
  struct Parameter {
    PyObject* name;
    std::string_view text;
    PyObject* fallback = nullptr;
  };

  nb::object invoke(Definition::Values values) const {
    return definition_.invoke(values, arguments_);
  }

  nb::object make_prototype() const {
    if (definition_.prototype.is_valid()) return definition_.prototype;
    const std::string& signature = definition_.signature;
    const std::string source =
        "lambda " + signature.substr(name_.size() + 1, signature.size() - name_.size() - 2) + ": 0";
    return nb::module_::import_("builtins").attr("eval")(source.c_str(), nb::dict());
  }

  void parse() {
    nb::object prototype = make_prototype();
    const nb::object code = prototype.attr("__code__");
    const auto names = nb::borrow<nb::tuple>(code.attr("co_varnames"));
    if (prototype_.is_valid()) return;  // Another thread ran meanwhile.

    names_ = names;
    positional_count_ = nb::cast<size_t>(code.attr("co_argcount"));
    const bool has_rest = (nb::cast<int>(code.attr("co_flags")) & CO_VARARGS) != 0;
    const size_t count =
        positional_count_ + nb::cast<size_t>(code.attr("co_kwonlyargcount")) + (has_rest ? 1 : 0);
    for (size_t i = 0; i < count; ++i) parameters_.push_back({names[i].ptr(), text_of(names[i])});
    if (has_rest) {
      // Python lists *args last.
      rest_ = positional_count_;
      std::rotate(parameters_.begin() + static_cast<ptrdiff_t>(rest_), parameters_.end() - 1,
                  parameters_.end());
    }
    if (const nb::object defaults = prototype.attr("__defaults__"); !defaults.is_none()) {
      size_t slot = positional_count_ - nb::len(defaults);
      for (const nb::handle value : defaults) parameters_[slot++].fallback = value.ptr();
    }
    const nb::object keyword_defaults = prototype.attr("__kwdefaults__");
    for (size_t slot = 0; slot < parameters_.size(); ++slot) {
      Parameter& parameter = parameters_[slot];
      if (slot >= positional_count_ && !keyword_defaults.is_none()) {
        parameter.fallback = PyDict_GetItem(keyword_defaults.ptr(), parameter.name);
      }
      // A required parameter after the shape would be taken for one of its sizes.
      if (parameter.fallback == nullptr) spread_ = kNone;
      if (slot < positional_count_ && may_be_spread(parameter.text)) spread_ = slot;
      // So would the offsets of `crop`, if they are a tensor.
      if (parameter.text == "offsets") spread_ = kNone;
      takes_dtype_ = takes_dtype_ || parameter.text == "dtype";
      if (parameter.text == "name") {
        label_ = slot;
      } else {
        arguments_.push_back({name_, parameter.text});
      }
    }
    if (arguments_.size() != definition_.arity || parameters_.size() > kMostParameters) {
      Check{name_}.fail(ErrorKind::Runtime, "its signature does not match its C++ function");
    }
    const std::vector<std::string> annotations = definition_.types();
    for (size_t position = 0; position < arguments_.size(); ++position) {
      if (is_operand(annotations[position])) operands_.push_back(position);
    }
    prototype_ = std::move(prototype);
  }

  /// Returns the tuple into which it packed arguments, if it made one.
  nb::object take_positional(std::span<PyObject* const> given,
                             std::array<PyObject*, kMostParameters>& slots) const {
    const bool spread = spread_ != kNone && given.size() > spread_ + 1 && is_size(given[spread_]) &&
                        std::all_of(&given[spread_ + 1], given.data() + given.size(), is_size);
    const size_t pack = spread ? spread_ : rest_;
    const size_t single = std::min(given.size(), pack);
    Check{name_}.type(single <= positional_count_, "takes at most ", positional_count_,
                      " positional arguments, got ", given.size());
    std::copy_n(given.begin(), single, slots.begin());
    if (pack == kNone) return {};

    nb::list items;
    for (PyObject* item : given.subspan(single)) items.append(nb::handle(item));
    nb::tuple packed(items);
    slots[pack] = packed.ptr();
    return packed;
  }

  static bool is_size(PyObject* value) { return PyIndex_Check(value) != 0 && !PyBool_Check(value); }

  size_t find_keyword(PyObject* keyword) const {
    for (size_t slot = 0; slot < parameters_.size(); ++slot) {
      if (parameters_[slot].name == keyword && slot != rest_) return slot;
    }
    const std::string_view text = text_of(keyword);
    const auto find = [&](std::string_view name) {
      return static_cast<size_t>(std::ranges::find(parameters_, name, &Parameter::text) -
                                 parameters_.begin());
    };
    size_t slot = find(text);
    for (const auto& [other, own] : kOtherKeywords) {
      if (slot == parameters_.size() && other == text) slot = find(own);
    }
    return slot < parameters_.size() && slot != rest_ ? slot : kNone;
  }

  Definition definition_;
  std::string name_;
  bool has_axis_first_form_;
  nb::object prototype_;
  nb::object names_;
  std::vector<Parameter> parameters_;
  std::vector<Argument> arguments_;
  size_t positional_count_ = 0;
  size_t label_ = kNone;
  /// Positions among the arguments.
  std::vector<size_t> operands_;
  size_t rest_ = kNone;
  size_t spread_ = kNone;
  bool takes_dtype_ = false;
};

// Functions live as long as the process, like the module that holds them.
struct FunctionObject {
  PyObject header;
  vectorcallfunc vectorcall;
  Function* function;
};

Function& function_of(PyObject* self) { return *reinterpret_cast<FunctionObject*>(self)->function; }

PyObject* vectorcall(PyObject* self, PyObject* const* args, size_t flags, PyObject* keywords) {
  const auto count = static_cast<size_t>(PyVectorcall_NARGS(flags));
  Function& function = function_of(self);
  return guarded([&] {
    return observed(function.name(), [&] { return function.call({args, count}, keywords); });
  });
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  if (instance == nullptr || instance == Py_None) return Py_NewRef(self);
  return PyMethod_New(self, instance);
}

template <nb::object (*Read)(Function&)>
PyObject* getter(PyObject* self, void* /*closure*/) {
  return guarded([&] { return Read(function_of(self)); });
}

nb::object read_name(Function& function) { return to_python(function.name()); }
nb::object read_doc(Function& function) { return to_python(function.definition().doc); }
nb::object read_types(Function& function) { return to_python(function.definition().types()); }
nb::object read_keywords(Function& function) { return to_python(function.other_keywords()); }
nb::object read_signature(Function& function) {
  return nb::module_::import_("inspect").attr("signature")(function.prototype());
}

PyObject* represent(PyObject* self) {
  return PyUnicode_FromFormat("<function %s>", function_of(self).definition().signature.c_str());
}

/// Like Python's own functions, one is its own copy.
PyObject* copy(PyObject* self, PyObject* /*memo*/) { return Py_NewRef(self); }

PyTypeObject* make_type() {
  static std::array<PyGetSetDef, 7> properties{{{"__name__", getter<read_name>},
                                                {"__qualname__", getter<read_name>},
                                                {"__doc__", getter<read_doc>},
                                                {"__signature__", getter<read_signature>},
                                                {"_other_keywords", getter<read_keywords>},
                                                {"_types", getter<read_types>}}};
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, vectorcall), READONLY}}};
  static std::array<PyMethodDef, 3> methods{
      {{"__copy__", copy, METH_NOARGS}, {"__deepcopy__", copy, METH_O}}};
  std::array<PyType_Slot, 7> slots{{{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                    {Py_tp_descr_get, reinterpret_cast<void*>(bind_to_instance)},
                                    {Py_tp_repr, reinterpret_cast<void*>(represent)},
                                    {Py_tp_getset, properties.data()},
                                    {Py_tp_members, members.data()},
                                    {Py_tp_methods, methods.data()}}};
  PyType_Spec spec{"umiak._core.Function", sizeof(FunctionObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR |
                       Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  return reinterpret_cast<PyTypeObject*>(type);
}

PyTypeObject* function_type() {
  static PyTypeObject* const kType = make_type();
  return kType;
}

}  // namespace

const Definition& definition_of(nb::handle function) {
  if (!Py_IS_TYPE(function.ptr(), function_type())) {
    Argument{"definition_of", "function"}.refuse(function, "one of umiak's functions");
  }
  return function_of(function.ptr()).definition();
}

nb::object make_function(Definition definition) {
  nb::object object = nb::steal(PyType_GenericAlloc(function_type(), 0));
  if (!object.is_valid()) throw nb::python_error();
  auto* fields = reinterpret_cast<FunctionObject*>(object.ptr());
  fields->vectorcall = vectorcall;
  fields->function = new Function(std::move(definition));
  return object;
}

}  // namespace umiak::python
