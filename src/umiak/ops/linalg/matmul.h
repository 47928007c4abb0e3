#pragma once

// Both sides of a product have one dtype. No product conjugates.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The axes before the last two.
inline Shape batch_of(const Shape& matrices) { return matrices.slice(0, matrices.rank() - 2); }

/// The matrix product over the last two axes; the others broadcast. A vector stands for a row on
/// the left and a column on the right, adds no axis to the result, and is never transposed.
Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x = false, bool transpose_y = false);

/// `matmul(x, weight) + bias` for a weight of shape [in, out]. The bias may be undefined.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// The products of [batch, m, k] and [batch, k, n].
Tensor bmm(const Tensor& x, const Tensor& y);

/// The product of a matrix and a vector.
Tensor mv(const Tensor& x, const Tensor& vector);

/// The inner product of two vectors, or of each pair of rows of two matrices.
Tensor dot(const Tensor& x, const Tensor& y);

/// The matrix of each element of `x` times each element of `y`.
Tensor outer(const Tensor& x, const Tensor& y);

/// `beta * input + alpha * matmul(x, y)` for matrices. With a beta of 0, `input` is not read.
Tensor addmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta = 1,
             double alpha = 1);

/// The same with `bmm`. An `input` of two axes has a row for each matrix of the batch.
Tensor baddbmm(const Tensor& input, const Tensor& x, const Tensor& y, double beta = 1,
               double alpha = 1);

}  // namespace umiak
