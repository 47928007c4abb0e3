#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The determinant of each matrix. Its gradient is right at a singular one too.
Tensor det(const Tensor& x);

/// Each determinant's sign, or for complex ones its direction, and the real logarithm of its size.
Tensors sign_and_logdet(const Tensor& x);

/// The same two, stacked on a new first axis.
Tensor slogdet(const Tensor& x);

}  // namespace umiak
