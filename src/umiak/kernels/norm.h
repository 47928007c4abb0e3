#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

/// All arrays of one call are float32, or all are float64. `p` is any number but NaN, and the norm
/// of no elements is zero.
struct NormKernels {
  /// The p-norms along `axes`, laid out as for `reduce`.
  Kernel<void(const Array& x, const Dims& axes, double p, const Array& out)> p_norm{"p_norm"};

  /// The p-norm of all of `x - y`. The two have one shape.
  Kernel<void(const Array& x, const Array& y, double p, const Array& out)> dist{"dist"};

  /// `grad` times the derivative by `x` of `norm`, a p-norm of `x - y`. All four broadcast to
  /// `out`. It is zero wherever the difference or the norm is.
  Kernel<void(const Array& x, const Array& y, const Array& norm, const Array& grad, double p,
              const Array& out)>
      norm_grad{"norm_grad"};

  /// The distances [..., n, m] between points [..., n, d] and [..., m, d] of one batch shape.
  Kernel<void(const Array& x, const Array& y, double p, const Array& out)> cdist{"cdist"};

  /// The gradient of `x`, given what `cdist` returned and the gradient of that.
  Kernel<void(const Array& x, const Array& y, const Array& distances, const Array& grad, double p,
              const Array& out)>
      cdist_grad{"cdist_grad"};
};

}  // namespace umiak
