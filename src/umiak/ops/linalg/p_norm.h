#pragma once

// A p-norm counts the nonzero elements for p = 0, and takes the largest or smallest magnitude for
// an infinite p. That of no elements is zero. Its gradient is zero where it or the element is.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The p-norms along `axes`, or along all of them if there are none.
Tensor vector_norm(const Tensor& x, double p = 2, const Dims& axes = {}, bool keepdim = false);

/// The operator norm of the matrices on two axes, for a p of 1, 2 or infinity. A negative p takes
/// the smallest sum or singular value in place of the largest.
Tensor matrix_norm(const Tensor& x, double p, const Dims& axes = {-2, -1}, bool keepdim = false);

/// The sum of the singular values of the matrices on two axes.
Tensor nuclear_norm(const Tensor& x, const Dims& axes = {-2, -1}, bool keepdim = false);

/// `x` over its p-norm along `axis`, or over `epsilon` if that is larger.
Tensor normalize(const Tensor& x, double p = 2, int64_t axis = 1, double epsilon = 1e-12);

/// The p-norm of all of `x - y`. The two broadcast.
Tensor dist(const Tensor& x, const Tensor& y, double p = 2);

/// The distances [..., n, m] between the points [..., n, d] and [..., m, d]. Batches broadcast.
Tensor cdist(const Tensor& x, const Tensor& y, double p = 2);

}  // namespace umiak
