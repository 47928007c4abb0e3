#pragma once

// Looser forms that only some parameters take.

#include <algorithm>
#include <cctype>

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// A tensor that is only read, and so may be given as a NumPy array.
struct Data : Tensor {};

template <>
struct Convert<Data> {
  static std::string type() { return "Tensor | NDArray[Any]"; }
  static Data from(nb::handle value, const Argument& argument) {
    if (is_numpy_array(value)) return {from_python<Operand>(value, argument).tensor()};
    return {from_python<Tensor>(value, argument)};
  }
};

inline std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

inline std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

}  // namespace umiak::python
