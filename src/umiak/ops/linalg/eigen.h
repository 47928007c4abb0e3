#pragma once

// Eigenvalues, and eigenvectors of length 1 as columns. A matrix that is not finite gives NaN.
//
// A vector is fixed only up to its phase, and those of equal values only as a space. The gradients
// are those of a function that depends on no such choice.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The rising values and the vectors of Hermitian matrices, from their triangle "L" or "U". The
/// gradient is Hermitian.
Tensors eigh(const Tensor& x, const std::string& triangle = "L");
Tensor eigvalsh(const Tensor& x, const std::string& triangle = "L");

/// The complex values and the right vectors of any square matrices.
Tensors eig(const Tensor& x);
Tensor eigvals(const Tensor& x);

}  // namespace umiak
