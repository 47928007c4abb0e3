#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

enum class SoftmaxForm : uint8_t {
  Exact,
  /// A logit counts as no further than `kWidestGap` below the largest.
  Floored,
  Logarithm,
};

/// A probability stays large enough for a loss to divide by it, with room for the number of classes
/// and for a loss scale. The first is Paddle's number.
template <class T>
inline constexpr T kWidestGap = sizeof(T) == 4 ? 64 : 512;

/// Where a log-softmax stops, so that a masked logit vanishes under a weight of zero, and under its
/// own floored probability in an entropy.
inline constexpr double kLowestLogSoftmax = -1e15;

/// Floating arrays of one call share a dtype, which is float32 or float64. Labels are int64.
struct SoftmaxKernels {
  Kernel<void(const Array& x, int axis, SoftmaxForm form, const Array& out)> softmax{"softmax"};

  /// The gradient of the input, given the result `y` and its gradient.
  Kernel<void(const Array& y, const Array& grad, int axis, bool logarithm, const Array& out)>
      softmax_grad{"softmax_grad"};

  /// The labels, with 0 for each that is `ignored`. Raises an error of `kind` for any other outside
  /// [0, classes).
  Kernel<void(const Check& check, ErrorKind kind, const Array& labels, int64_t classes,
              int64_t ignored, const Array& out)>
      class_indices{"class_indices"};

  /// Minus the log-softmax of each row of the last axis at its label, or 0 if that is `ignored`.
  Kernel<void(const Array& logits, const Array& labels, int64_t ignored, const Array& out)>
      cross_entropy{"cross_entropy"};

  /// The gradient of the logits, given that of each row's loss. The labels have been checked.
  Kernel<void(const Array& logits, const Array& labels, const Array& grad, int64_t ignored,
              const Array& out)>
      cross_entropy_grad{"cross_entropy_grad"};

  /// The loss of each element against a label of its own dtype. Without `logits`, `x` must lie in
  /// [0, 1] and the logarithms stop at -100.
  Kernel<void(const Array& x, const Array& labels, bool logits, const Array& out)>
      binary_cross_entropy{"binary_cross_entropy"};
};

}  // namespace umiak
