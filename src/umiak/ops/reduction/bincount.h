#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// For each number from 0, how often the vector `x` holds it or, if `weights` is defined, the sum
/// of the weights at those places. Integer weights give float64.
Tensor bincount(const Tensor& x, const Tensor& weights = {}, int64_t min_length = 0);

}  // namespace umiak
