#pragma once

// Reading by index tensors. An index is int32 or int64, and a negative one counts from the end.

#include "umiak/ops/indexing/addressing.h"

namespace umiak {

/// The one gather that the others end in.
Tensor gather_at(const Addressing& how, const Tensor& x, TensorList indices);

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

/// Each slice of `axis` as many times as `repeats` says: one count for all, or one for each.
Tensor repeat_interleave(const Tensor& x, const Tensor& repeats, int64_t axis);
Tensor repeat_interleave(const Tensor& x, int64_t repeats, int64_t axis);

/// With the slices of each of `axes` moved on cyclically. Without axes, the flat elements move.
Tensor roll(const Tensor& x, const Dims& shifts, const Dims& axes);

}  // namespace umiak
