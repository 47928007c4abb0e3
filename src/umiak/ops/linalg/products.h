#pragma once

// Products that are made of several simpler ones. Their operands have one dtype.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The `axis` of `cross` that stands for the first one of size 3.
inline constexpr int64_t kFirstAxisOfThree = 9;

/// The cross products of the vectors along an axis of size 3.
Tensor cross(const Tensor& x, const Tensor& y, int64_t axis = kFirstAxisOfThree);

/// The Kronecker product: a copy of `y` for each element of `x`, times that element.
Tensor kron(const Tensor& x, const Tensor& y);

/// The product of matrices, grouped for the fewest multiplications. The outer two may be vectors.
Tensor multi_dot(TensorList factors);

}  // namespace umiak
