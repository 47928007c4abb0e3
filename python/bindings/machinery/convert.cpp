#include "bindings/machinery/convert.h"

#include <cmath>

#include "bindings/graph/eager_state.h"
#include "bindings/tensor/numpy.h"
#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"

namespace umiak::python {
namespace {

PyTypeObject* tensor_type = nullptr;

int64_t integer_of(nb::handle value, const Argument& argument) {
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  Check{argument.function}.value(overflow == 0, argument.name, " does not fit in 64 bits");
  return integer;
}

void require_value(const Tensor& tensor, const Argument& argument) {
  Check{argument.function}.type(!tensor.is_symbol(), argument.name,
                                " cannot be a variable, which has no value until its program runs: "
                                "give a constant, or branch with static.nn.cond");
}

/// YAML reads `1e-5` as text, and so that is what programs pass.
std::optional<Operand> number_in_text(nb::handle text) {
  for (PyObject* (*parse)(PyObject*) : {PyNumber_Long, PyNumber_Float}) {
    const nb::object number = nb::steal(parse(text.ptr()));
    if (number.is_valid()) return as_operand(number);
    PyErr_Clear();
  }
  return std::nullopt;
}

/// Sizes are often computed in floats, such as `height / 2`. One with a fraction is a mistake.
std::optional<int64_t> whole(const Scalar& number) {
  if (!is_inexact(number.dtype())) return number.integer();
  const double real = number.real();
  if (number.imag() != 0 || real != std::trunc(real) || std::abs(real) >= 0x1p63) return {};
  return static_cast<int64_t>(real);
}

/// The number in a scalar or text, or in a tensor or array of one element.
Scalar number_in(nb::handle value, const Argument& argument, std::string_view needed) {
  if (PyLong_CheckExact(value.ptr())) return integer_of(value, argument);
  const std::optional<Operand> operand = as_operand(value);
  if (!operand) argument.refuse(value, needed);
  if (!operand->is_tensor()) return operand->scalar();
  require_value(operand->tensor(), argument);
  if (operand->tensor().size() != 1) argument.refuse(value, needed);
  return operand->tensor().item();
}

template <class List>
List integers_in(nb::handle value, const Argument& argument) {
  List integers;
  if (is_sequence(value) || PyRange_Check(value.ptr())) {
    for (const nb::handle item : value) integers.push_back(from_python<int64_t>(item, argument));
  } else if (as_tensor(value) != nullptr || is_numpy_array(value)) {
    const Tensor tensor = as_operand(value)->tensor();
    const bool is_line =
        tensor.rank() <= 1 || std::ranges::count(tensor.shape(), 1) + 1 >= tensor.rank();
    if (!is_line || (tensor.dtype() == DType::Bool && tensor.size() != 0)) {
      argument.refuse(value, "a list of integers");
    }
    require_value(tensor, argument);
    if (is_inexact(tensor.dtype()) && tensor.size() != 0) {
      return integers_in<List>(value.attr("flatten")().attr("tolist")(), argument);
    }
    const Array list = on_host(tensor.array(), DType::Int64);
    for (int64_t i = 0; i < list.size(); ++i) integers.push_back(list.data<int64_t>()[i]);
  } else {
    integers.push_back(from_python<int64_t>(value, argument));
  }
  return integers;
}

}  // namespace

void Argument::refuse(nb::handle value, std::string_view needed) const {
  const Check check{function};
  if (const Tensor* tensor = as_tensor(value)) {
    check.fail(ErrorKind::Type, name, " must be ", needed, ", got a tensor of ", tensor->dtype(),
               tensor->shape());
  }
  check.fail(ErrorKind::Type, name, " must be ", needed, ", got ", Py_TYPE(value.ptr())->tp_name);
}

void set_tensor_type(nb::handle type) { tensor_type = reinterpret_cast<PyTypeObject*>(type.ptr()); }

const Tensor* as_tensor(nb::handle value) {
  if (PyObject_TypeCheck(value.ptr(), tensor_type) == 0) return nullptr;
  Check{"Tensor"}.type(nb::inst_ready(value), "this object's __init__ has not run");
  const Tensor* const tensor = nb::inst_ptr<Tensor>(value);
  if (has_recorded && mode().recorder != nullptr) note_eager_state(value, *tensor);
  return tensor;
}

std::optional<Scalar> as_scalar(nb::handle value) {
  PyObject* object = value.ptr();
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_Check(object)) return integer_of(value, {"Tensor", "an integer"});
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyComplex_Check(object)) {
    return Scalar::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  if (!is_numpy_scalar(value)) return std::nullopt;
  const nb::object item = value.attr("item")();
  return item.type().is(value.type()) ? std::nullopt : as_scalar(item);
}

std::optional<Operand> as_operand(nb::handle value) {
  if (const Tensor* tensor = as_tensor(value)) return *tensor;
  if (const std::optional<Scalar> scalar = as_scalar(value)) return *scalar;
  if (is_numpy_array(value)) return Tensor(from_numpy(value));
  return PyUnicode_Check(value.ptr()) ? number_in_text(value) : std::nullopt;
}

const Tensor& Convert<Tensor>::from(nb::handle value, const Argument& argument) {
  const Tensor* tensor = as_tensor(value);
  if (tensor == nullptr) argument.refuse(value, "a Tensor");
  return *tensor;
}

nb::object Convert<Tensor>::to(Tensor tensor) {
  if (!tensor.defined()) return nb::none();
  nb::object object = nb::inst_alloc(nb::handle(tensor_type));
  if (!object.is_valid()) throw nb::python_error();
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

bool Convert<bool>::from(nb::handle value, const Argument& argument) {
  if (PyBool_Check(value.ptr()) || value.is_none()) return value.ptr() == Py_True;
  // Python takes the text "0" for true.
  if (PyUnicode_Check(value.ptr())) argument.refuse(value, "a bool");
  const std::optional<int64_t> number = whole(number_in(value, argument, "a bool"));
  if (!number) argument.refuse(value, "a bool");
  return *number != 0;
}

int64_t Convert<int64_t>::from(nb::handle value, const Argument& argument) {
  if (PyLong_CheckExact(value.ptr())) return integer_of(value, argument);
  const Tensor* tensor = as_tensor(value);
  if (tensor != nullptr && tensor->dtype() == DType::Bool) argument.refuse(value, "an integer");
  const std::optional<int64_t> number = whole(number_in(value, argument, "an integer"));
  if (!number) argument.refuse(value, "an integer");
  return *number;
}

double Convert<double>::from(nb::handle value, const Argument& argument) {
  const Scalar number = number_in(value, argument, "a real number");
  if (is_complex(number.dtype())) argument.refuse(value, "a real number");
  return number.real();
}

Scalar Convert<Scalar>::from(nb::handle value, const Argument& argument) {
  return number_in(value, argument, "a number");
}

nb::object Convert<Scalar>::to(const Scalar& value) {
  if (value.dtype() == DType::Bool) return nb::bool_(value.integer() != 0);
  if (is_integer(value.dtype())) return nb::int_(value.integer());
  if (is_floating(value.dtype())) return nb::float_(value.real());
  return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
}

Operand Convert<Operand>::from(nb::handle value, const Argument& argument) {
  std::optional<Operand> operand = as_operand(value);
  if (!operand) argument.refuse(value, "a Tensor, a NumPy array or a number");
  return *std::move(operand);
}

Dims Convert<Dims>::from(nb::handle value, const Argument& argument) {
  return integers_in<Dims>(value, argument);
}

nb::object Convert<Dims>::to(const Dims& dims) {
  return Convert<std::vector<int64_t>>::to({dims.begin(), dims.end()});
}

std::vector<int64_t> Convert<std::vector<int64_t>>::from(nb::handle value,
                                                         const Argument& argument) {
  return integers_in<std::vector<int64_t>>(value, argument);
}

nb::object Convert<std::vector<int64_t>>::to(std::span<const int64_t> values) {
  nb::list list;
  for (const int64_t value : values) list.append(value);
  return list;
}

std::string Convert<std::string>::from(nb::handle value, const Argument& argument) {
  if (!PyUnicode_Check(value.ptr())) argument.refuse(value, "a string");
  Py_ssize_t length = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &length);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<size_t>(length)};
}

}  // namespace umiak::python
