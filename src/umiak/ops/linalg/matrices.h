#pragma once

// What the ops on batches of matrices share. The last two axes are a matrix.

#include "umiak/dispatch/mode.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {

inline int64_t rows_of(const Tensor& x) { return x.shape(x.rank() - 2); }
inline int64_t columns_of(const Tensor& x) { return x.shape().back(); }

/// The lesser of the rows and the columns, or kUnknown.
inline int64_t shorter_side(const Tensor& x) { return std::min(rows_of(x), columns_of(x)); }

/// x's batch, with other sizes in place of each matrix.
inline Shape batched(const Tensor& x, const Shape& sizes) {
  return x.shape().splice(x.rank() - 2, x.rank(), sizes);
}

/// Both throw unless the dtype is inexact.
void check_matrices(const Check& check, const Tensor& x);
void check_square(const Check& check, const Tensor& x);

/// Checks the matrices `a` and the right-hand sides `b`, and returns the spec of the solutions.
Spec solutions_for(const Check& check, const Tensor& a, const Tensor& b);

/// Whether the vectors of a decomposition can be spared, as no gradient will need them.
inline bool needs_only_values(const Tensor& x) {
  return x.is_dense() && !(grad_enabled() && x.needs_gradient());
}

inline Tensor transposed(const Tensor& x) { return swapaxes(x, -1, -2); }
inline Tensor adjoint(const Tensor& x) { return conj(transposed(x)); }

/// Vectors as matrices of one row, or of one column.
inline Tensor as_row(const Tensor& x) { return unsqueeze(x, {-2}); }
inline Tensor as_column(const Tensor& x) { return unsqueeze(x, {-1}); }

/// Ones on the diagonal, in the shape of `x`.
Tensor identity_like(const Tensor& x, std::optional<DType> dtype = {});

/// The Hermitian matrices that have the lower triangles of `x`.
Tensor hermitian_from_lower(const Tensor& x);

/// 1 / x, and 0 where x is.
Tensor reciprocal_or_zero(const Tensor& x);

/// The gradient of the first `count` columns of a unitary `basis`, with that of the others passed
/// to them. Those are fixed only as the space that the first leave over.
Tensor gradient_of_leading_columns(const Tensor& basis, const Tensor& grad, int64_t count);

}  // namespace umiak
