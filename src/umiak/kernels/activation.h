#pragma once

#include "umiak/core/generator.h"
#include "umiak/kernels/curve.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

/// The arrays of one call share a shape and a dtype, which is float32 or float64, or on a GPU any
/// floating one.
struct ActivationKernels {
  Kernel<void(const Curve& curve, const Array& x, const Array& out)> activate{"activate"};

  /// `grad` times the curve's slope at `x`.
  Kernel<void(const Curve& curve, const Array& x, const Array& grad, const Array& out)>
      activate_grad{"activate_grad"};

  /// Zero with probability `p`, and otherwise `x * gain`. The choice depends only on the stream and
  /// the element's position.
  Kernel<void(RandomStream stream, double p, double gain, const Array& x, const Array& out)> drop{
      "dropout"};
};

}  // namespace umiak
