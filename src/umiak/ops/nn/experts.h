#pragma once

// Routing tokens in a mixture of experts, and multiplying them by their experts' weights.

#include <vector>

#include "umiak/dispatch/tensor.h"

namespace umiak {

struct Routed {
  /// How many tokens each expert keeps, as int64.
  Tensor counts;
  Tensor choices;
};

/// Each expert keeps the first `capacity` of the choices that name it, in row-major order. The
/// others become -1, which names no expert. The int64 `taken` has, for each expert, how many came
/// before these.
Routed limit_by_capacity(const Tensor& choices, int64_t experts, int64_t capacity,
                         const Tensor& taken = {});

/// Cuts the matrix `x` into groups of `sizes` rows, and multiplies each by its own matrix of `y`,
/// which is [groups, in, out], or [groups, out, in] with `transpose_y`. With `transpose_x`, `y` is
/// a matrix that is cut likewise, and the result stacks each transposed group of `x` times its
/// group of `y`.
Tensor grouped_matmul(const Tensor& x, const Tensor& y, std::vector<int64_t> sizes,
                      bool transpose_x = false, bool transpose_y = false);

}  // namespace umiak
