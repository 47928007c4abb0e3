#include "bindings/tensor/dtype.h"

#include <algorithm>
#include <cctype>

#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"

namespace umiak::python {
namespace {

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

void define_dtypes(nb::module_& module) {
  nb::enum_<DType> type(module, "DataType", "The type of a tensor's elements.");
  for (size_t i = 0; i < members.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    const std::string name = upper_case(std::string(dtype_name(dtype)));
    type.value(name.c_str(), dtype);
    members[i] = nb::object(type.attr(name.c_str())).release();
  }
  const auto text = [](DType dtype) {
    return nb::str(("paddle." + std::string(dtype_name(dtype))).c_str());
  };
  type.def("__str__", text).def("__repr__", text);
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
