#pragma once

// Squares and sums can leave a dtype's range on the way to a result that lies within it.
//
// The formulas here are right at any magnitude, at the price of a few more passes. On the CPU an op
// tries its plain formula first, and looks at the outcome. A GPU would have to wait for that, and
// an export cannot, so those use these at once. They take float32 and float64, and unknown sizes.

#include "umiak/ops/operand.h"

namespace umiak {

/// Whether reading the values of `x` costs no wait.
bool is_at_hand(const Tensor& x);

/// Whether every element of `x` is above `low` and finite. It waits for a GPU.
bool is_within_range(const Tensor& x, double low);
bool is_within_range(const Tensor& x);

/// Whether `sums` are float32 and not all finite, so that float64 may do better. It waits too.
inline bool has_overflowed(const Tensor& sums) {
  return sums.dtype() == DType::Float32 && !sums.is_symbol() && !is_within_range(sums);
}

/// For each line along `axes`, which it keeps, a constant to divide by before taking squares: the
/// largest magnitude if that is extreme, and otherwise 1.
Tensor magnitude_unit(const Tensor& x, const Dims& axes);

/// Half of `x` less its mean, which cannot overflow. That of equal numbers is exactly zero.
Tensor half_deviations(const Tensor& x, const Dims& axes);

/// The sum of the squares of `x`, over `count`.
Tensor rescaled_mean_square(const Tensor& x, const Dims& axes, bool keepdim, const Operand& count);

/// The variance with that many degrees of freedom, or its `root`.
Tensor rescaled_spread(const Tensor& x, const Dims& axes, bool keepdim, const Operand& freedom,
                       bool root);

/// As `normalize`.
Tensor rescaled_normalize(const Tensor& x, double p, int axis, double epsilon);

/// As `cosine_similarity`, for tensors of one length on `axis`.
Tensor rescaled_cosine(const Tensor& x, const Tensor& y, int axis, double epsilon);

}  // namespace umiak
