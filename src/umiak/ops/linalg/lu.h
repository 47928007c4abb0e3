#pragma once

// The LU decomposition with partial pivoting.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Three results: U with L below its diagonal; the int32 row, from 1, that each row was swapped
/// with; and each matrix's first zero pivot, or 0. Throws without `pivot`.
Tensors lu(const Tensor& x, bool pivot = true);

/// The P, L and U whose product is the matrix. Those that are not asked for are empty.
Tensors lu_unpack(const Tensor& factors, const Tensor& pivots, bool unpack_ludata = true,
                  bool unpack_pivots = true);

/// The solutions for the matrices of such factors ("N"), for their transposes ("T") or for their
/// adjoints ("C"). Batches broadcast.
Tensor lu_solve(const Tensor& b, const Tensor& factors, const Tensor& pivots,
                const std::string& trans = "N");

/// The inverse of each matrix, which is not finite where `inverse` would throw.
Tensor unchecked_inverse(const Tensor& x);

}  // namespace umiak
