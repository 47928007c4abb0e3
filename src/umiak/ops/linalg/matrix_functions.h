#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Each matrix to the power `n`. Throws if that is negative and a matrix is singular.
Tensor matrix_power(const Tensor& x, int64_t n);

/// The exponential of each matrix, or of one number.
Tensor matrix_exp(const Tensor& x);

/// The same of matrices, as the ops that it is made of. Those of a variable hold up to a norm of
/// 2^64, and give NaN beyond.
Tensor expanded_matrix_exp(const Tensor& x);

}  // namespace umiak
