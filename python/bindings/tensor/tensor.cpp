#include "bindings/tensor/tensor.h"

#include <atomic>

#include "bindings/machinery/api.h"
#include "bindings/machinery/results.h"
#include "bindings/tensor/memory.h"
#include "bindings/tensor/numpy.h"
#include "bindings/tensor/sizes.h"
#include "bindings/tensor/subscript.h"
#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/graph/program.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::python {
namespace {

nb::dict attributes_of(nb::handle self) { return nb::borrow<nb::dict>(self.attr("__dict__")); }

bool is_variable(const Tensor& tensor) { return tensor.is_symbol() && is_initialized(tensor); }

const ProgramSymbol* symbol_of(nb::handle self) {
  const Check check{"Tensor"};
  const Tensor& tensor = from_python<Tensor>(self, {check.op, "self"});
  return is_variable(tensor) ? &ProgramSymbol::of(check, tensor) : nullptr;
}

nb::object name_of(nb::handle self) {
  static std::atomic<int64_t> generated{0};
  if (const ProgramSymbol* symbol = symbol_of(self)) return to_python(symbol->name());
  nb::dict attributes = attributes_of(self);
  if (!attributes.contains("name")) {
    attributes["name"] = to_python("generated_tensor_" + std::to_string(generated++));
  }
  return attributes["name"];
}

nb::object item(const Tensor& self, const std::vector<int64_t>& position) {
  if (position.empty()) return to_python(self.item());
  const Check check{"item"};
  const Array& array = self.array();
  Index index;
  if (position.size() == 1) {
    int64_t flat = position[0];
    check.index(flat >= -self.size() && flat < self.size(), "position ", flat,
                " is out of range for ", self.size(), " elements");
    if (flat < 0) flat += self.size();
    for (int axis = self.rank() - 1; axis >= 0; flat /= array.shape(axis--)) {
      index.insert(index.begin(), flat % array.shape(axis));
    }
  } else {
    check.value(std::ssize(position) == self.rank(), "needs one position, or one for each of ",
                self.rank(), " axes");
    index.assign(position.begin(), position.end());
  }
  const ModeGuard plain({.grad_enabled = false});
  return to_python(getitem(Tensor(array), index).item());
}

void set_value(const Tensor& self, nb::handle value) {
  const Check check{"set_value"};
  if (is_variable(self) && !is_exporting()) {
    nb::module_::import_("umiak._graph.scope").attr("set_variable")(to_python(self), value);
    return;
  }
  if (as_tensor(value) == nullptr && !is_numpy_array(value)) {
    Argument{check.op, "value"}.refuse(value, "a Tensor or a NumPy array");
  }
  const Tensor source = as_operand(value)->tensor();
  check.value(agree(source.shape(), self.shape()) && source.dtype() == self.dtype(),
              "the tensor is ", self.dtype(), self.shape(), " and the value ", source.dtype(),
              source.shape());
  if (is_exporting()) {
    const NoGrad no_grad;
    // The memory of the live tensor is left alone.
    return self.is_symbol() ? void(store(check.op, self, source)) : self.rebind(clone(source));
  }
  check.type(source.is_dense(), "needs a dense value, and one that is known now");
  const ModeGuard at_once({.grad_enabled = false});
  if (!is_initialized(self)) {
    return replace_value(self, clone(to_place(source, destination_of(self))));
  }
  assign(self, source);
}

/// A leaf of the same class, on the same device. `copy_attributes` copies a dict.
nb::object copy_of(nb::handle self,
                   FunctionRef<nb::object(nb::handle, nb::handle)> copy_attributes) {
  const Tensor& tensor = from_python<Tensor>(self, {"copy", "self"});
  const ModeGuard at_once({.grad_enabled = false});
  const Tensor value = with_rows_of(tensor, clone(Tensor(tensor.array())));
  value.set_lod(tensor.lod());
  value.set_stop_gradient(tensor.stop_gradient());
  nb::object twin = nb::inst_alloc(self.type());
  new (nb::inst_ptr<Tensor>(twin)) Tensor(value);
  nb::inst_mark_ready(twin);
  attributes_of(twin).update(copy_attributes(attributes_of(self), twin));
  return twin;
}

nb::object deep_copy(nb::handle self, nb::handle memo) {
  return copy_of(self, [&](nb::handle attributes, nb::handle twin) {
    memo[nb::int_(reinterpret_cast<uintptr_t>(self.ptr()))] = twin;
    auto copies =
        nb::borrow<nb::dict>(nb::module_::import_("copy").attr("deepcopy")(attributes, memo));
    if (copies.contains("name")) {
      const nb::object generate = nb::module_::import_("umiak.utils.unique_name").attr("generate");
      copies["name"] = nb::object(copies["name"]) + generate("_deepcopy");
    }
    return nb::object(copies);
  });
}

int64_t as_index(nb::handle self) {
  const Argument argument{"__index__", "self"};
  const int64_t index = from_python<int64_t>(self, argument);
  // NumPy then takes it for an array, as it would one of its own.
  Check{argument.function}.type(as_tensor(self)->rank() == 0 || !numpy_asks_for_index(),
                                "NumPy takes only a tensor of rank 0 for an integer; use int()");
  return index;
}

/// Python's float(), int() or complex() of the tensor's one element.
nb::object convert_item(const Tensor& self, PyTypeObject& type) {
  return nb::handle(reinterpret_cast<PyObject*>(&type))(to_python(self.item()));
}

void construct(nb::pointer_and_handle<Tensor> self, nb::handle value, nb::handle place,
               bool persistable, bool zero_copy, nb::handle name, bool stop_gradient,
               nb::handle device) {
  if (place.is_none()) place = device;
  Tensor tensor;
  if (const Tensor* source = as_tensor(value)) {
    tensor = source->is_symbol() ? *source : source->detach();
  } else if (zero_copy && is_numpy_array(value)) {
    const nb::object shared = nb::module_::import_("umiak.tensor._memory").attr("around")(value);
    tensor = place.is_none() ? to_place(*as_tensor(shared), process_place()) : *as_tensor(shared);
  } else {
    tensor = to_tensor(value, is_sequence(value) ? std::optional(DType::Float32) : std::nullopt);
  }
  if (!place.is_none()) tensor = to_place(tensor, from_python<Place>(place, {"Tensor", "place"}));
  if (!stop_gradient) tensor.set_stop_gradient(false);
  if (!name.is_none()) {
    attributes_of(self.h)["name"] = to_python(from_python<std::string>(name, {"Tensor", "name"}));
  }
  if (persistable) attributes_of(self.h)["persistable"] = true;
  new (self.p) Tensor(std::move(tensor));
}

/// `Tensor(2, 3)`, as in PyTorch.
void construct_unset(Tensor* self, const nb::args& sizes, nb::handle device) {
  const auto is_size = [](nb::handle size) { return PyLong_Check(size.ptr()); };
  if (!std::all_of(sizes.begin(), sizes.end(), is_size)) throw nb::next_overload();
  const PlaceGuard there(
      from_python<std::optional<Place>>(device, {"Tensor", "device"}).value_or(default_place()));
  const Shape shape = sizes.empty() ? Shape{0} : from_python<Shape>(sizes, {"Tensor", "each size"});
  new (self) Tensor(empty({shape, DType::Float32}));
}

void define_properties(Api& api) {
  api.property("strides", "The distance between neighbours on each axis, in elements.",
               [](const Tensor& self) { return self.array().strides(); });
  api.property("dtype", "The type of the elements.",
               [](const Tensor& self) { return self.dtype(); });
  api.property("place", "Where the memory lies.",
               [](const Tensor& self) { return destination_of(self); });
  const auto rank = [](const Tensor& self) { return int64_t{self.rank()}; };
  api.property("ndim", "The number of axes.", rank);
  api.member("dim(self)", "Returns the number of axes.", rank);
  api.member("ndimension(self)", "Returns the number of axes.", rank);
  api.property("inplace_version", "The number of writes to its memory.",
               [](const Tensor& self) { return self.version(); });
  api.property("name", "Its name, generated on first use.", name_of,
               [](nb::handle self, const std::string& name) {
                 if (const ProgramSymbol* symbol = symbol_of(self)) {
                   return symbol->program()->rename(symbol->id(), name);
                 }
                 attributes_of(self)["name"] = to_python(name);
               });
  api.property(
      "persistable", "Whether it outlives a step: for a variable, in the scope.",
      [](nb::handle self) {
        if (const ProgramSymbol* symbol = symbol_of(self)) {
          return symbol->variable().source == Variable::Source::Scope;
        }
        return attributes_of(self).get("persistable", nb::none()).is(Py_True);
      },
      [](nb::handle self, bool persistable) {
        if (const ProgramSymbol* symbol = symbol_of(self)) {
          return symbol->program()->set_persistable(symbol->id(), persistable);
        }
        attributes_of(self)["persistable"] = persistable;
      });
  api.member("_is_symbol(self)", "Returns whether it is a variable of a program.", is_variable);
  api.member("is_contiguous(self)", "Returns whether it lies in row-major order without gaps.",
             [](const Tensor& self) { return self.array().is_contiguous(); });
  api.member("element_size(self)", "Returns the bytes in one element.",
             [](const Tensor& self) { return item_size(self.dtype()); });
  api.member("data_ptr(self)",
             "Returns the address of the first element. Its memory then counts as shared.",
             [](const Tensor& self) {
               self.prepare_write();
               self.array().storage()->set_exported();
               return reinterpret_cast<int64_t>(self.array().data());
             });
  api.internal("address_of(tensor)", "Returns that address, for a use that umiak itself controls.",
               [](const Tensor& x) { return reinterpret_cast<int64_t>(x.array().data()); });
  api.function("is_tensor(x)", "Returns whether `x` is a Tensor.",
               [](nb::handle x) { return as_tensor(x) != nullptr; });
  api.method("is_floating_point(x)", "Returns whether its dtype is a real floating one.",
             [](const Tensor& x) { return is_floating(x.dtype()); });
  api.method("is_integer(x)", "Returns whether its dtype is an integer one.",
             [](const Tensor& x) { return is_integer(x.dtype()); });
  api.method("is_complex(x)", "Returns whether its dtype is a complex one.",
             [](const Tensor& x) { return is_complex(x.dtype()); });
}

void define_protocols(Api& api) {
  api.member("__len__(self)", "Returns the size of the first axis.", [](const Tensor& self) {
    const Check check{"len"};
    check.type(self.rank() > 0, "a tensor of rank 0 has no length");
    check.type(self.shape(0) != kUnknown, "the size is not known until the program runs");
    return self.shape(0);
  });
  api.member("__iter__(self)", "Returns an iterator over the first axis.", [](nb::handle self) {
    const nb::module_ builtins = nb::module_::import_("builtins");
    return builtins.attr("map")(self.attr("__getitem__"), builtins.attr("range")(nb::len(self)));
  });
  api.member("__bool__(self)", "Returns whether its one element is not zero.",
             [](const Tensor& self) {
               Check{"bool"}.value(self.array().size() == 1, "the truth of a tensor of shape ",
                                   self.shape(), " is ambiguous; use any() or all()");
               const Scalar value = self.item();
               return value.real() != 0 || value.imag() != 0;
             });
  api.member("__float__(self)", "Returns its one element.",
             [](const Tensor& self) { return convert_item(self, PyFloat_Type); });
  api.member("__int__(self)", "Returns its one element, truncated.",
             [](const Tensor& self) { return convert_item(self, PyLong_Type); });
  api.member("__complex__(self)", "Returns its one element.",
             [](const Tensor& self) { return convert_item(self, PyComplex_Type); });
  api.member("__index__(self)", "Returns its one element, an integer.", as_index);
  api.member("__hash__(self)", "Returns a hash of its identity.",
             [](nb::handle self) { return reinterpret_cast<int64_t>(self.ptr()) >> 4; });
  api.member("__repr__(self)", "Returns its shape, dtype and values as text.", [](nb::handle self) {
    if (!is_initialized(from_python<Tensor>(self, {"repr", "self"}))) {
      return nb::object(nb::str("Tensor(Not initialized)"));
    }
    return nb::module_::import_("umiak.tensor.to_string").attr("format_tensor")(self);
  });
  api.member("__format__(self, spec)", "Formats a tensor of one element as that number.",
             [](nb::handle self, nb::handle spec) {
               const Tensor& tensor = from_python<Tensor>(self, {"format", "self"});
               const bool is_number =
                   tensor.is_dense() && (tensor.rank() == 0 || nb::len(spec) > 0);
               const nb::object shown = is_number ? to_python(tensor.item()) : nb::str(self);
               return shown.attr("__format__")(spec);
             });
  api.member("__copy__(self)", "Returns a copy on the same device, without its history.",
             [](nb::handle self) {
               return copy_of(
                   self, [](nb::handle attributes, nb::handle) { return nb::borrow(attributes); });
             });
  api.member("__deepcopy__(self, memo)",
             "Returns such a copy, with copies of its attributes and a name of its own.",
             deep_copy);
  api.member("__reduce__(self)", "Pickles its value, without its history.", [](nb::handle self) {
    const Tensor& tensor = from_python<Tensor>(self, {"pickle", "self"});
    Check{"pickle"}.type(!tensor.is_sparse(), "needs a dense tensor, got SelectedRows");
    const nb::object restore = nb::module_::import_("copyreg").attr("__newobj__");
    return nb::make_tuple(
        restore, nb::make_tuple(self.type()),
        nb::make_tuple(to_numpy(tensor.array()), tensor.stop_gradient(), attributes_of(self)));
  });
}

const Family kTensorMembers([](Api& api) {
  define_properties(api);
  define_protocols(api);
  api.member("item(self, *args)",
             "Returns an element as a number: the only one, or the one at a flat or full position.",
             item);
  api.member("set_value(self, value)",
             "Overwrites it with values of the same shape and dtype, outside any history.",
             set_value);
  api.internal("live_tensors()", "Returns every Tensor of the process.", live_tensors);
  api.member("_rebind(self, other)", "Makes it stand for the value and history of `other`.",
             [](const Tensor& self, const Tensor& other) { self.rebind(other); });
});

}  // namespace

nb::list live_tensors() {
  nb::list tensors;
  // A collection may start in code that has no builtins to import with, such as a namedtuple's.
  const nb::object gc = nb::steal(PyImport_ImportModuleLevel("gc", nullptr, nullptr, nullptr, 0));
  if (!gc.is_valid()) throw nb::python_error();
  for (const nb::handle object : gc.attr("get_objects")()) {
    if (nb::isinstance<Tensor>(object) && nb::inst_ready(object)) tensors.append(object);
  }
  return tensors;
}

nb::handle define_tensor_class(nb::module_& module) {
  static std::array<PyType_Slot, 3> slots{
      {{Py_mp_subscript, reinterpret_cast<void*>(get_subscript)},
       {Py_mp_ass_subscript, reinterpret_cast<void*>(set_subscript)}}};
  nb::class_<Tensor> type(module, "Tensor", "An array of numbers that can carry gradients.",
                          nb::dynamic_attr(), nb::is_weak_referenceable(),
                          nb::type_slots(slots.data()));
  set_tensor_type(type);
  type.def("__init__", construct_unset, nb::arg("sizes"), nb::arg("device") = nb::none(),
           "Makes a float32 tensor of these sizes, whose elements are unset.");
  type.def("__init__", construct, nb::arg("value"), nb::arg("place") = nb::none(),
           nb::arg("persistable") = false, nb::arg("zero_copy") = false,
           nb::arg("name") = nb::none(), nb::arg("stop_gradient") = true,
           nb::arg("device") = nb::none(),
           "Shares a tensor's memory without its history, or with `zero_copy` a NumPy array's on "
           "the CPU. It copies other data, and a list as float32.");
  type.def("__setstate__", [](nb::pointer_and_handle<Tensor> self, const nb::tuple& state) {
    Check{"pickle"}.value(state.size() == 3, "a tensor's state has 3 items, got ", state.size());
    Tensor tensor = to_tensor(nb::object(state[0]));
    tensor.set_stop_gradient(nb::cast<bool>(state[1]));
    attributes_of(self.h).update(nb::object(state[2]));
    new (self.p) Tensor(std::move(tensor));
  });
  return type;
}

}  // namespace umiak::python
