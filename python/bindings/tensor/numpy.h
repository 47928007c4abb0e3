#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

bool is_numpy_scalar(nb::handle value);

/// Whether the `__index__` that is running was called by NumPy, to see if an object is an integer.
bool numpy_asks_for_index();

/// A copy of a NumPy array, converted to `dtype` if one is given.
Array from_numpy(nb::handle value, std::optional<DType> dtype = {}, Place place = {});

/// A NumPy array on the same memory.
nb::object as_numpy(const Array& array);

/// A NumPy array that holds a copy.
nb::object to_numpy(const Array& array);

/// A new tensor from a number, nested lists, a NumPy array or a tensor, with the dtype that Paddle
/// gives it.
Tensor to_tensor(nb::handle data, std::optional<DType> dtype = {});

/// The tensor itself, or in static mode a variable that takes its value and can be written to.
Tensor in_this_mode(const Tensor& tensor);

}  // namespace umiak::python
