#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// exp(x) over its sum along `axis`, without overflow.
Tensor softmax(const Tensor& x, int64_t axis = -1);

/// The logarithm of that, accurate where the softmax itself rounds to zero.
Tensor log_softmax(const Tensor& x, int64_t axis = -1);

}  // namespace umiak
