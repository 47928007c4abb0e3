#pragma once

// Deep gradient compression (Lin and others, 2018): a worker sends only the largest parts of its
// update, and carries the rest over to later steps.

#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/optimizer.h"

namespace umiak {

struct Compressed {
  Tensor velocity;
  Tensor residual;
  /// float32 [2k]: the flat positions as the bits of int32, then the values there.
  Tensor message;
};

/// Returns the state after `grad` is added to it and the `k` largest magnitudes of the residual are
/// taken out to be sent. All three tensors are float32 and of one shape.
Compressed compress_gradient(const Tensor& grad, const Tensor& velocity, const Tensor& residual,
                             const Momentum& rule, int64_t k);

}  // namespace umiak
