#pragma once

// Writing by index tensors. Updates to one element apply in index order, at any thread count.

#include "umiak/dispatch/fields.h"
#include "umiak/ops/indexing/addressing.h"
#include "umiak/ops/operand.h"

namespace umiak {

/// Whether an op that returns "a copy of x" writes to `x` itself, and returns that.
enum class Write : uint8_t { Copy, InPlace };

/// The one scatter that the others end in, and the counterpart of `gather_at`: a copy of `x` with
/// `updates`, which broadcast to the shape that the gather would have, combined into it.
Tensor scatter_at(const Addressing& how, const Tensor& x, TensorList indices, const Tensor& updates,
                  Combine combine, Write write = Write::Copy);

/// Paddle's word for it, as `put_along_axis` takes it.
std::string name_of(Combine combine);

/// The value of rank 0 that leaves any other as it is, when they are combined.
Tensor neutral_for(Combine combine, DType dtype);

/// The adjoint of `gather_at`: zeros of `shape`, to which each update is added at its index.
Tensor sum_at(const Addressing& how, const Shape& shape, TensorList indices, const Tensor& updates);

/// The gradient of assigned updates, given the gathered gradient: zero where a later update won.
Tensor surviving_updates(const Addressing& how, const Shape& shape, TensorList indices,
                         const Tensor& gathered);

/// A copy of `x` whose rows at `index` are the updates: the last of each, or else their sum.
Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite = true,
               Write write = Write::Copy);

/// A copy of `x` with updates added at the coordinates along the last axis of `index`.
Tensor scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates);
Tensor scatter_nd(const Tensor& index, const Tensor& updates, const Shape& shape);

/// A copy of `x` with the slices of `value` added to, or `value` put in, those that `index` names.
Tensor index_add(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                 Write write = Write::Copy);
Tensor index_fill(const Tensor& x, const Tensor& index, int64_t axis, const Operand& value,
                  Write write = Write::Copy);

/// A copy of `x` with `value` put at, or added to, `x[indices]`.
Tensor index_put(const Tensor& x, TensorList indices, const Tensor& value, bool accumulate);

struct PutOptions {
  Combine combine = Combine::Assign;
  /// Divides sums by the number of their terms.
  bool average = false;
  /// Whether an element's own value takes part, where there are updates to it.
  bool include_self = true;
  bool broadcast = true;
  UMIAK_FIELDS(combine, average, include_self, broadcast)
};

/// The counterpart of `take_along_axis`: a copy of `x` with `values` combined into it.
Tensor put_along_axis(const Tensor& x, const Tensor& index, const Operand& values, int64_t axis,
                      const PutOptions& options = {});

/// The adjoint of `take_along_axis` for an index that matches `shape` on the other axes: zeros of
/// that shape, to which each of `values` is added at its index.
Tensor add_along_axis(const Shape& shape, const Tensor& index, const Tensor& values, int64_t axis);

/// `value` where `mask` is true and `x` elsewhere, in x's dtype. All three broadcast.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);

/// A number as a tensor of rank 0 and that dtype; a tensor as it is.
Tensor tensor_for(const Operand& value, DType dtype);

/// 1 at each label's position on a new last axis, in float32. -1 classes means the largest label's.
Tensor one_hot(const Tensor& labels, int64_t classes);

}  // namespace umiak
