#pragma once

// Reading by index tensors. An index is int32 or int64, and a negative one counts from the end.

#include <string_view>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The one gather that the others end in. `indices` broadcast together and address the axes of `x`
/// from `axis` on; their shape takes the place of those axes. Errors carry the name `op`, which
/// must outlive the result.
Tensor gather_at(std::string_view op, const Tensor& x, int axis, TensorList indices);

/// The slices of `axis` that `index`, of shape [], [n] or [n, 1], names.
Tensor gather(const Tensor& x, const Tensor& index, int64_t axis = 0);
Tensor index_select(const Tensor& x, const Tensor& index, int64_t axis = 0);

/// The slices whose leading coordinates lie along the last axis of `index`.
Tensor gather_nd(const Tensor& x, const Tensor& index);

/// One element of `axis` for each of `index`, which has x's rank. On the other axes the two
/// broadcast, or without `broadcast` the index covers a corner of `x`.
Tensor take_along_axis(const Tensor& x, const Tensor& index, int64_t axis, bool broadcast = true);

/// The elements at which `mask` is true, in row-major order. The two broadcast.
Tensor masked_select(const Tensor& x, const Tensor& mask);

}  // namespace umiak
