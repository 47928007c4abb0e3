#pragma once

#include <cstdint>

namespace umiak {

/// An activation that is common enough to have a kernel.
struct Curve {
  enum class Form : uint8_t { Gelu, TanhGelu, Silu, LeakyRelu, HardTanh, HardSwish };

  /// The tanh in GELU's approximation, moved to (0, 1), is sigmoid(x * (kLinear + kCubic * x^2)).
  static constexpr double kLinear = 1.5957691216057308;  // sqrt(8 / pi)
  static constexpr double kCubic = 0.044715 * kLinear;
  /// Beyond this GELU is flat or straight in any dtype, and powers of x must not overflow.
  static constexpr double kSaturated = 40;

  Form form;
  /// LeakyRelu's, below zero.
  double slope = 0;
  /// HardTanh's bounds, on which its slope is zero.
  double low = 0;
  double high = 0;
};

}  // namespace umiak
