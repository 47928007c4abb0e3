#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

/// The last two axes of an array are a matrix, and the others a batch that all arrays of a call
/// share. They have one inexact dtype, but for results that are real or complex by nature.
struct LinalgKernels {
  /// The solutions [..., n, k] of `a x = b`, for matrices [..., n, n]. Throws if one is singular.
  Kernel<void(const Array& a, const Array& b, const Array& out)> solve{"solve"};

  /// The same from one triangle of `a`, and without its diagonal if that counts as ones.
  Kernel<void(const Array& a, const Array& b, bool upper, bool unit_diagonal, const Array& out)>
      triangular_solve{"triangular_solve"};

  /// The LU factors with partial pivoting, packed as LAPACK's getrf has them. Its int32 `pivots`
  /// [..., min(m, n)] count from 1, and so does a matrix's first zero pivot in `infos`.
  Kernel<void(const Array& a, const Array& factors, const Array& pivots, const Array& infos)> lu{
      "lu"};

  /// The lower Cholesky factor, from the lower triangle. Throws unless that is positive definite.
  Kernel<void(const Array& a, const Array& out)> cholesky{"cholesky"};

  /// The QR factors, packed as geqrf has them, with the reflectors' `scales` [..., min(m, n)].
  Kernel<void(const Array& a, const Array& factors, const Array& scales)> qr{"qr"};

  /// The first columns of the product of such reflectors, as many as `out` has.
  Kernel<void(const Array& factors, const Array& scales, const Array& out)> householder_product{
      "householder_product"};

  /// The decomposition `u diag(s) vh`, largest singular value first: thin or full, as the shapes
  /// say, or `s` alone if the others are null. A matrix that is not finite gives NaN.
  Kernel<void(const Array& a, const Array* u, const Array& s, const Array* vh)> svd{"svd"};

  /// The rising eigenvalues of a Hermitian matrix, from its lower triangle, and unless `vectors` is
  /// null its eigenvectors as columns.
  Kernel<void(const Array& a, const Array& values, const Array* vectors)> eigh{"eigh"};

  /// The complex eigenvalues and right eigenvectors of any square matrix.
  Kernel<void(const Array& a, const Array& values, const Array* vectors)> eig{"eig"};
};

}  // namespace umiak
