#pragma once

// Linear systems, for matrices [..., n, n] and right-hand sides [..., n, k]. Batches broadcast.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The `x` with `a x = b`, where `b` may also be one vector. Throws if a matrix is singular.
Tensor solve(const Tensor& a, const Tensor& b);

/// As Paddle's: a `b` of the shape of `a` without its last axis holds a vector for each matrix.
Tensor solve_vectors_or_matrices(const Tensor& a, const Tensor& b);

/// The inverse of each matrix.
Tensor inverse(const Tensor& x);

/// The same from one triangle of `a`, or from its transpose, and with ones for its diagonal if it
/// is `unitriangular`. A zero on the diagonal gives infinities.
Tensor triangular_solve(const Tensor& a, const Tensor& b, bool upper, bool transpose = false,
                        bool unitriangular = false);

/// The lower `l` with `l l^H = x`, from the lower triangle; or its adjoint, from the upper one.
/// Throws unless each matrix is positive definite. Its gradient is Hermitian.
Tensor cholesky(const Tensor& x, bool upper = false);

/// The solutions for the matrices that have such a `factor`.
Tensor cholesky_solve(const Tensor& b, const Tensor& factor, bool upper = false);

}  // namespace umiak
