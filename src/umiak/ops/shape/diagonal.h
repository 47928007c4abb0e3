#pragma once

// A diagonal lies in the plane of two axes, `offset` places along the second from the main one.

#include "umiak/dispatch/tensor.h"

namespace umiak {

int64_t diagonal_length(int64_t rows, int64_t columns, int64_t offset);

/// A view without the two axes, and with the diagonal as its last.
Array diagonal_of(const Array& x, int64_t offset, int axis1 = 0, int axis2 = 1);
Tensor diagonal(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);

/// The sums of those diagonals, in x's dtype.
Tensor trace(const Tensor& x, int64_t offset = 0, int64_t axis1 = 0, int64_t axis2 = 1);

/// A copy of `x` with `values`, which broadcast, on those diagonals.
Tensor with_diagonal(const Tensor& x, const Tensor& values, int64_t offset = 0, int64_t axis1 = 0,
                     int64_t axis2 = 1);

/// The smallest square matrices of zeros that have the lines of x's last axis as diagonals.
Tensor diag_embed(const Tensor& x, int64_t offset = 0, int64_t axis1 = -2, int64_t axis2 = -1);

/// A copy of `x` with `value` where all coordinates are equal, but for the last one's offset. With
/// `wrap`, a tall matrix's diagonal starts again after a free row.
Tensor fill_diagonal(const Tensor& x, const Scalar& value, int64_t offset, bool wrap);

/// The rows, and below them the columns, of the elements that `tril` or `triu` keeps.
Tensor triangle_indices(bool lower, int64_t rows, int64_t columns, int64_t offset, DType dtype);

}  // namespace umiak
