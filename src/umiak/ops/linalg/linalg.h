#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The `x` with `a x = b`, for matrices [..., n, n] and a `b` of [..., n, k] or [n]. Batches
/// broadcast. Throws if a matrix is singular.
Tensor solve(const Tensor& a, const Tensor& b);

/// The inverse of each matrix.
Tensor inverse(const Tensor& x);

/// The nearest matrix whose rows or columns, whichever are fewer, are orthonormal. No gradient.
Tensor orthonormalize(const Tensor& matrix);

}  // namespace umiak
