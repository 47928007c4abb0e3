#pragma once

#include <cstdint>

namespace umiak {

/// Gcd takes integers, CopySign any real dtype, and the others floating ones.
enum class Special : uint8_t {
  I0,
  I0e,
  I1,
  I1e,
  /// The power of two that `frexp` takes out.
  Exponent,
  // The rest read `y`.
  GammaInc,
  GammaIncC,
  /// The derivative of GammaInc by its first argument.
  GammaIncSlope,
  Ldexp,
  NextAfter,
  CopySign,
  Gcd,
};

}  // namespace umiak
