#pragma once

#include "umiak/core/generator.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

/// An element depends only on the stream and on its own position.
struct RandomKernels {
  /// Floating values in [low, high).
  Kernel<void(RandomStream stream, double low, double high, const Array& out)> uniform{"uniform"};

  Kernel<void(RandomStream stream, double mean, double std, const Array& out)> normal{"normal"};

  /// Normal values, given that they lie in [low, high].
  Kernel<void(RandomStream stream, double mean, double std, double low, double high,
              const Array& out)>
      truncated_normal{"truncated_normal"};

  /// Integers in [low, high), converted to out's dtype.
  Kernel<void(RandomStream stream, int64_t low, int64_t high, const Array& out)> randint{"randint"};

  // These take contiguous float64 parameters of out's shape, and give float64: NaN where a
  // parameter is out of range.
  Kernel<void(RandomStream stream, const Array& concentrations, const Array& out)> gamma{"gamma"};
  Kernel<void(RandomStream stream, const Array& rates, const Array& out)> poisson{"poisson"};
  Kernel<void(RandomStream stream, const Array& counts, const Array& chances, const Array& out)>
      binomial{"binomial"};

  /// 0, 1, 2 and so on in random order, as int64.
  Kernel<void(RandomStream stream, const Array& out)> randperm{"randperm"};

  /// Fills each row of the int64 matrix `out` with columns drawn by that row of `weights`. Throws
  /// if a weight is negative or not finite, or if too few are positive.
  Kernel<void(RandomStream stream, const Array& weights, bool replacement, const Array& out)>
      multinomial{"multinomial"};
};

}  // namespace umiak
