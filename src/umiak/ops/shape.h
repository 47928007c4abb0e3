#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The same elements under another shape, in which one -1 takes what is left: a view where strides
/// allow. A 0 is a size of zero.
Tensor reshape(const Tensor& x, const Shape& shape);

/// A view whose axis i is axis `order[i]` of `x`.
Tensor transpose(const Tensor& x, const Dims& order);

/// A view with two axes exchanged.
Tensor swapaxes(const Tensor& x, int64_t first, int64_t second);

/// A view with axes of size 1 inserted, one after the other.
Tensor unsqueeze(const Tensor& x, const Dims& axes);

/// A view without those of `axes` that have size 1; without all such axes if none is named.
Tensor squeeze(const Tensor& x, const Dims& axes);

/// With the axes from `first` to `last`, both included, made one.
Tensor flatten(const Tensor& x, int64_t first = 0, int64_t last = -1);

/// A view that repeats `x` to fill `shape`. It cannot be written to.
Tensor broadcast_view(const Tensor& x, const Shape& shape);

/// A view of `length` positions of `axis`, from `start`.
Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length);

Tensor concat(TensorList parts, int64_t axis);
Tensor stack(TensorList parts, int64_t axis);

}  // namespace umiak
