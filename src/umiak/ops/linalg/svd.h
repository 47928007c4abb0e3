#pragma once

// The singular value decomposition, and what follows from it. A matrix that is not finite gives
// NaN.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The u, falling s and vh with `u diag(s) vh = x`. With `full_matrices`, u and vh are square. The
/// gradient is that of a function which does not depend on the choice among valid vectors.
Tensors svd(const Tensor& x, bool full_matrices = false);
Tensor svdvals(const Tensor& x);

/// The int64 number of singular values above both `atol` and `rtol` times the largest. Without an
/// `rtol`, that is the dtype's precision times the longer side where `atol` is 0. Both broadcast
/// with the batch. A `hermitian` matrix is given by its lower triangle.
Tensor matrix_rank(const Tensor& x, const Tensor& atol, const Tensor& rtol, bool hermitian);

/// The pseudo-inverse from the singular values above `rcond` times the largest. `rcond` broadcasts
/// with those values.
Tensor pinv(const Tensor& x, const Tensor& rcond, bool hermitian);

/// The shortest `x` that bring `a x` nearest to `b`, their squared residuals, the int32 rank of `a`
/// and its singular values. Those that LAPACK's `driver` does not give are empty. A negative
/// `rcond` stands for the dtype's precision.
Tensors lstsq(const Tensor& a, const Tensor& b, double rcond, const std::string& driver);

}  // namespace umiak
