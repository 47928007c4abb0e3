#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` in x's dtype, where the four are vectors
/// with one element for each position of `axis`.
Tensor batch_norm_inference(const Tensor& x, const Tensor& mean, const Tensor& variance,
                            const Tensor& scale, const Tensor& bias, int64_t axis, double epsilon);

}  // namespace umiak
