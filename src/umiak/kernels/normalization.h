#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

/// The contiguous vectors that make `(x - mean) * precision * weight + bias` of each channel.
struct ChannelTerms {
  Array mean;
  /// One over the standard deviation.
  Array precision;
  Array weight;
  Array bias;
};

/// Where the gradients of a normalization's inputs go.
struct NormalizationGrads {
  Array x;
  Array weight;
  Array bias;
};

/// The arrays of one call share a dtype, which is float32 or float64, and none is empty. Variances
/// are biased, and are taken of deviations, so that a large mean costs them no precision. The mean
/// of equal numbers is exact, and a precision is right even where its variance is out of range.
/// On a GPU, `x`, `out` and their gradients may have 16 bits beside vectors of float32.
struct NormalizationKernels {
  /// Standardizes each run of `weight.size()` elements, then applies the two vectors.
  Kernel<void(const Array& x, const Array& weight, const Array& bias, double epsilon,
              const Array& out)>
      layer_norm{"layer_norm"};

  Kernel<void(const Array& x, const Array& weight, const Array& grad, double epsilon,
              const NormalizationGrads& out)>
      layer_norm_grad{"layer_norm_grad"};

  /// The mean, the variance and the precision at each position of `axis`.
  Kernel<void(const Array& x, int axis, double epsilon, const Array& mean, const Array& variance,
              const Array& precision)>
      channel_moments{"channel_moments"};

  Kernel<void(const Array& x, int axis, const ChannelTerms& terms, const Array& out)> batch_norm{
      "batch_norm"};

  /// With `own_moments`, the mean and the precision are those of `x`, and change with it. The bias
  /// is not read.
  Kernel<void(const Array& x, int axis, const ChannelTerms& terms, bool own_moments,
              const Array& grad, const NormalizationGrads& out)>
      batch_norm_grad{"batch_norm_grad"};
};

}  // namespace umiak
