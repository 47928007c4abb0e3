#include "bindings/tensor/dtype.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"

namespace umiak::python {
namespace {

/// Each dtype is one object, so that identity is equality.
struct Member {
  DType dtype;
};

std::array<nb::handle, kDTypeCount> members;

std::string numpy_name(nb::handle value, const Argument& argument) {
  if (value.is_none() || as_tensor(value) != nullptr) argument.refuse(value, "a dtype");
  try {
    const nb::object dtype = nb::module_::import_("numpy").attr("dtype")(value);
    return from_python<std::string>(nb::object(dtype.attr("name")), argument);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    if (!nb::isinstance<nb::str>(value)) argument.refuse(value, "a dtype");
    return nb::repr(value).c_str();
  }
}

const Family kDTypes([](Api& api) {
  api.internal("as_dtype(dtype)", "Returns umiak's dtype for any way of naming one.",
               [](DType dtype) { return dtype; });
  api.internal("dtype_name(dtype)", "Returns a name such as 'float32'.",
               [](DType dtype) { return std::string(dtype_name(dtype)); });
  api.function("get_default_dtype()", "Returns the name of the dtype that floats take by default.",
               [] { return std::string(dtype_name(default_dtype())); });
  api.function("set_default_dtype(d)", "Sets the dtype that floats take by default.",
               set_default_dtype);
});

}  // namespace

// It is no `nb::enum_`, as importing Python's `enum` would be a quarter of umiak's import.
void define_dtypes(nb::module_& module) {
  nb::class_<Member> type(module, "DataType", "The type of a tensor's elements.");
  const auto name_of = [](Member self) { return upper_case(std::string(dtype_name(self.dtype))); };
  const nb::dict by_name;
  for (size_t i = 0; i < members.size(); ++i) {
    const Member member{static_cast<DType>(i)};
    members[i] = nb::cast(member).release();
    by_name[name_of(member).c_str()] = members[i];
    type.attr(name_of(member).c_str()) = members[i];
  }
  type.attr("__members__") = by_name;
  const auto text = [](Member self) {
    return nb::str(("paddle." + std::string(dtype_name(self.dtype))).c_str());
  };
  type.def(nb::new_([](size_t value) { return nb::borrow(members.at(value)); }))
      .def("__str__", text)
      .def("__repr__", text)
      .def_prop_ro("name", [name_of](Member self) { return nb::str(name_of(self).c_str()); })
      .def_prop_ro("value", [](Member self) { return static_cast<int>(self.dtype); })
      .def("__reduce__",
           [name_of](Member self) { return nb::str(("DataType." + name_of(self)).c_str()); });
}

DType Convert<DType>::from(nb::handle value, const Argument& argument) {
  for (size_t i = 0; i < members.size(); ++i) {
    if (members[i].is(value)) return static_cast<DType>(i);
  }
  if (PyUnicode_Check(value.ptr())) {
    const auto dtype = parse_dtype(lower_case(from_python<std::string>(value, argument)));
    if (dtype) return *dtype;
  }
  const std::string name = numpy_name(value, argument);
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) Check{argument.function}.fail(ErrorKind::Type, name, " is not a supported dtype");
  return *dtype;
}

nb::object Convert<DType>::to(DType dtype) {
  return nb::borrow(members[static_cast<size_t>(dtype)]);
}

}  // namespace umiak::python
