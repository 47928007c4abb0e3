#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The same elements under another shape, in which one -1 takes what is left: a view where strides
/// allow. A 0 is a size of zero.
Tensor reshape(const Tensor& x, const Shape& shape);

/// Paddle's `reshape`, in which a 0 copies the size of that axis unless `x` is empty.
Tensor reshape_copying_zeros(const Tensor& x, const Shape& shape);

/// A `reshape` that throws where it would copy.
Tensor view(const Tensor& x, const Shape& shape);

/// The same bytes as elements of another dtype, without gradients. The last axis makes up for a
/// difference in size.
Tensor view(const Tensor& x, DType dtype);

/// A view whose axis i is axis `order[i]` of `x`.
Tensor transpose(const Tensor& x, const Dims& order);

/// A view with two axes exchanged.
Tensor swapaxes(const Tensor& x, int64_t first, int64_t second);

/// A view with each axis of `source` at its `destination`, and the others in their order.
Tensor moveaxis(const Tensor& x, const Dims& source, const Dims& destination);

/// A view with the axes in reverse order.
Tensor reverse_axes(const Tensor& x);

/// A view with axes of size 1 inserted, one after the other.
Tensor unsqueeze(const Tensor& x, const Dims& axes);

/// A view without those of `axes` that have size 1; without all such axes if none is named.
Tensor squeeze(const Tensor& x, const Dims& axes);

/// With the axes from `first` to `last`, both included, made one.
Tensor flatten(const Tensor& x, int64_t first = 0, int64_t last = -1);

/// A view that repeats `x` to fill `shape`. It cannot be written to.
Tensor broadcast_view(const Tensor& x, const Shape& shape);

/// A copy that repeats `x` to fill `shape`, in which a -1 keeps the size of that axis.
Tensor expand(const Tensor& x, const Shape& shape);
Tensor expand_as(const Tensor& x, const Tensor& model);

/// A copy of each tensor in the shape to which they all broadcast.
Tensors broadcast_tensors(TensorList tensors);

/// `x` laid side by side `repeats[i]` times along each of the last axes.
Tensor tile(const Tensor& x, const Dims& repeats);

/// A copy with the order reversed along `axes`.
Tensor flip(const Tensor& x, const Dims& axes);

/// A view of `length` positions of `axis`, from `start`.
Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length);

/// The parts joined along an axis that they have, or along a new one.
Tensor concat(TensorList parts, int64_t axis);
Tensor stack(TensorList parts, int64_t axis);

/// Copies of `count` equal parts of `axis`.
Tensors split(const Tensor& x, int64_t count, int64_t axis);

/// Copies of parts of `axis` with the given sizes, of which one may be -1 and take what is left.
Tensors split(const Tensor& x, std::vector<int64_t> sizes, int64_t axis);

/// A copy of each position of `axis`, without that axis. `count` is the size of the axis, which a
/// program must give if it is unknown.
Tensors unstack(const Tensor& x, int64_t axis, std::optional<int64_t> count = {});

}  // namespace umiak
