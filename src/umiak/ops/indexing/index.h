#pragma once

// NumPy-style indexing, as Paddle has it: integers apply before index tensors do.

#include <variant>
#include <vector>

#include "umiak/ops/operand.h"

namespace umiak {

/// A slice's start, stop or step: left out, a constant, or an integer tensor of one element.
using Bound = std::variant<std::monostate, int64_t, Tensor>;

struct Slice {
  Bound start;
  Bound stop;
  Bound step;
};
struct NewAxis {};
struct Ellipsis {};

/// A tensor holds integers or is a mask. One of integers and rank 0 acts as an integer.
using IndexItem = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;
using Index = std::vector<IndexItem>;

/// `x[index]`: a view, unless the index has masks or index tensors.
Tensor getitem(const Tensor& x, const Index& index);

/// `x[index] = value`. The value broadcasts, is cast to x's dtype, and is read as it was before.
void setitem(const Tensor& x, const Index& index, const Operand& value);

/// A copy of `x` in which `x[index]` is `value`.
Tensor with_item(const Tensor& x, const Index& index, const Operand& value);

/// `target[...] = value`.
void assign(const Tensor& target, const Operand& value);

/// `x[position] = value`, where the position has an integer for every axis.
void set_element(const Tensor& x, std::span<const int64_t> position, const Scalar& value);

/// A view of a slice on each of `axes`.
Tensor strided_slice(const Tensor& x, const Dims& axes, std::span<const Bound> starts,
                     std::span<const Bound> ends, std::span<const Bound> steps);

}  // namespace umiak
