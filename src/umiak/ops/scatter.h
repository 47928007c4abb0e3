#pragma once

// Writing by index tensors. Updates to one element apply in index order, at any thread count.

#include <string_view>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The adjoint of `take_along_axis` for an index that matches `shape` on the other axes: zeros of
/// that shape, to which each of `values` is added at its index.
Tensor add_along_axis(const Shape& shape, const Tensor& index, const Tensor& values, int64_t axis);

}  // namespace umiak
