#pragma once

// Python values to C++ ones and back, with the freedom that Paddle gives its callers.

#include <nanobind/nanobind.h>

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "umiak/dispatch/tensor.h"
#include "umiak/ops/operand.h"

namespace umiak::python {

namespace nb = nanobind;

/// One argument of a call, for error messages.
struct Argument {
  std::string_view function;
  std::string_view name;

  /// Throws a TypeError that says what the argument must be and what it was.
  [[noreturn]] void refuse(nb::handle value, std::string_view needed) const;
};

/// `from` reads an argument, `to` makes a result, and `type` is the annotation in the stubs.
template <class T>
struct Convert;

template <class T>
decltype(auto) from_python(nb::handle value, const Argument& argument) {
  return Convert<T>::from(value, argument);
}

template <class T>
nb::object to_python(T&& value) {
  return Convert<std::remove_cvref_t<T>>::to(std::forward<T>(value));
}

/// Tells the conversions which Python class Tensor is.
void set_tensor_type(nb::handle type);

/// The tensor that `value` is, or null.
const Tensor* as_tensor(nb::handle value);

/// The number that `value` is, if it is a Python or NumPy scalar.
std::optional<Scalar> as_scalar(nb::handle value);

/// A tensor, a number, or a NumPy array as a tensor; nothing if it is none of these.
std::optional<Operand> as_operand(nb::handle value);

bool is_numpy_array(nb::handle value);
inline bool is_sequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

template <>
struct Convert<Tensor> {
  static std::string type() { return "Tensor"; }
  static const Tensor& from(nb::handle value, const Argument& argument);
  /// An undefined tensor becomes None.
  static nb::object to(Tensor tensor);
};

template <>
struct Convert<bool> {
  static std::string type() { return "bool"; }
  static bool from(nb::handle value, const Argument& argument);
  static nb::object to(bool value) { return nb::bool_(value); }
};

/// Also from an integer tensor of one element.
template <>
struct Convert<int64_t> {
  static std::string type() { return "int | Tensor"; }
  static std::string result_type() { return "int"; }
  static int64_t from(nb::handle value, const Argument& argument);
  static nb::object to(int64_t value) { return nb::int_(value); }
};

/// Also from a tensor of one element.
template <>
struct Convert<double> {
  static std::string type() { return "float | Tensor"; }
  static std::string result_type() { return "float"; }
  static double from(nb::handle value, const Argument& argument);
  static nb::object to(double value) { return nb::float_(value); }
};

/// Also from a tensor of one element.
template <>
struct Convert<Scalar> {
  static std::string type() { return "complex | Tensor"; }
  static std::string result_type() { return "Any"; }
  static Scalar from(nb::handle value, const Argument& argument);
  static nb::object to(const Scalar& value);
};

template <>
struct Convert<Operand> {
  static std::string type() { return "Tensor | complex | NDArray[Any]"; }
  static Operand from(nb::handle value, const Argument& argument);
};

/// From one integer, or a list, tuple, array or tensor of them.
template <>
struct Convert<Dims> {
  static std::string type() { return "int | Sequence[int | Tensor] | Tensor"; }
  static std::string result_type() { return "list[int]"; }
  static Dims from(nb::handle value, const Argument& argument);
  static nb::object to(const Dims& dims);
};

/// As Dims, for lists that are not bounded by the rank.
template <>
struct Convert<std::vector<int64_t>> {
  static std::string type() { return Convert<Dims>::type(); }
  static std::string result_type() { return "list[int]"; }
  static std::vector<int64_t> from(nb::handle value, const Argument& argument);
  static nb::object to(std::span<const int64_t> values);
};

/// From umiak's dtypes, their names, and whatever NumPy takes for a dtype.
template <>
struct Convert<DType> {
  static std::string type() { return "DataType | DTypeLike"; }
  static std::string result_type() { return "DataType"; }
  static DType from(nb::handle value, const Argument& argument);
  static nb::object to(DType dtype);
};

/// From a place or its name, such as "gpu:0".
template <>
struct Convert<Place> {
  static std::string type() { return "Place | str"; }
  static std::string result_type() { return "Place"; }
  static Place from(nb::handle value, const Argument& argument);
  static nb::object to(Place place);
};

template <>
struct Convert<std::string> {
  static std::string type() { return "str"; }
  static std::string from(nb::handle value, const Argument& argument);
  static nb::object to(std::string_view text) { return nb::str(text.data(), text.size()); }
};

/// Any value, as it is.
template <std::derived_from<nb::handle> T>
struct Convert<T> {
  static std::string type() { return "Any"; }
  static nb::handle from(nb::handle value, const Argument& /*argument*/) { return value; }
  static nb::object to(nb::handle value) { return nb::borrow(value); }
};

template <class T>
std::string result_type() {
  if constexpr (std::is_void_v<T>) {
    return "None";
  } else if constexpr (requires { Convert<T>::result_type(); }) {
    return Convert<T>::result_type();
  } else {
    return Convert<T>::type();
  }
}

template <class T>
struct Convert<std::optional<T>> {
  static std::string type() { return Convert<T>::type() + " | None"; }
  static std::string result_type() { return python::result_type<T>() + " | None"; }
  static std::optional<T> from(nb::handle value, const Argument& argument) {
    if (value.is_none()) return std::nullopt;
    return from_python<T>(value, argument);
  }
  static nb::object to(const std::optional<T>& value) {
    return value ? to_python(*value) : nb::object(nb::none());
  }
};

/// From a list or tuple, or from one item alone; to a list.
template <class T>
struct Convert<std::vector<T>> {
  static std::string type() {
    return "Sequence[" + Convert<T>::type() + "] | " + Convert<T>::type();
  }
  static std::string result_type() { return "list[" + python::result_type<T>() + "]"; }
  static std::vector<T> from(nb::handle value, const Argument& argument) {
    if (!is_sequence(value)) return {from_python<T>(value, argument)};
    std::vector<T> items;
    for (const nb::handle item : value) items.push_back(from_python<T>(item, argument));
    return items;
  }
  static nb::object to(const std::vector<T>& items) {
    nb::list list;
    for (const T& item : items) list.append(to_python(item));
    return list;
  }
};

/// Tensors that Python gets as a tuple.
struct Tuple {
  Tensors items;
};

template <>
struct Convert<Tuple> {
  static std::string type() { return "tuple[Tensor, ...]"; }
  static nb::object to(const Tuple& tuple) { return nb::tuple(to_python(tuple.items)); }
};

/// A result whose form depends on the arguments.
template <class... Forms>
struct Convert<std::variant<Forms...>> {
  static std::string type() { return "Any"; }
  static nb::object to(const std::variant<Forms...>& value) {
    return std::visit([](const auto& form) { return to_python(form); }, value);
  }
};

}  // namespace umiak::python
