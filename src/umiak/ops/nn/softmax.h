#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// exp(x) over its sum along `axis`, without overflow. So that a loss on it trains at any gap, a
/// logit counts as at most 64 below the largest, or 512 in float64.
Tensor softmax(const Tensor& x, int64_t axis = -1);

/// The same without that floor, for weights that a mask must bring to zero.
Tensor exact_softmax(const Tensor& x, int64_t axis = -1);

/// The logarithm of that, accurate where the softmax itself rounds to zero. It stops at -1e15.
Tensor log_softmax(const Tensor& x, int64_t axis = -1);

}  // namespace umiak
