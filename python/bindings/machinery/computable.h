#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/ops/computed/computable.h"

namespace umiak::python {

/// The numbers in a program's variable, each as one of rank 0. Empty for any other value.
Tensors variables_in(nb::handle value, const Argument& argument, bool are_integers, bool is_list);

/// As T, and from a program's variables too.
template <class T>
struct Convert<Computable<T>> {
  static std::string type() { return Convert<T>::type(); }

  static Computable<T> from(nb::handle value, const Argument& argument) {
    if constexpr (Computable<T>::kIsList) {
      return list_from(value, argument);
    } else {
      const Tensors variables = PyLong_CheckExact(value.ptr())
                                    ? Tensors()
                                    : variables_in(value, argument, std::integral<T>, false);
      if (variables.empty()) return Computable<T>(from_python<T>(value, argument));
      Computable<T> number;
      number.set(0, variables[0]);
      return number;
    }
  }

 private:
  static Computable<T> list_from(nb::handle value, const Argument& argument) {
    using Element = std::iter_value_t<decltype(std::declval<T>().begin())>;
    Computable<T> list;
    if (is_sequence(value) && has_tensor(value)) {
      for (const nb::handle item : value)
        list.push_back(from_python<Computable<Element>>(item, argument)[0]);
      return list;
    }
    for (const Tensor& variable : variables_in(value, argument, std::integral<Element>, true))
      list.push_back(variable);
    return list.is_computed() ? list : Computable<T>(from_python<T>(value, argument));
  }

  static bool has_tensor(nb::handle list) {
    const std::span items(PySequence_Fast_ITEMS(list.ptr()), PySequence_Fast_GET_SIZE(list.ptr()));
    return std::ranges::any_of(items, [](PyObject* item) {
      return !PyLong_CheckExact(item) && as_tensor(item) != nullptr;
    });
  }
};

using computed::Integer;
using computed::Integers;
using computed::Lengths;
using computed::Number;
using computed::Real;
using computed::Reals;

}  // namespace umiak::python
