#pragma once

// What kernels need to keep sums of squares within the range of float or double.

#include <cmath>
#include <limits>

namespace umiak {

template <class T>
struct FloatRange {
  static constexpr bool kSingle = sizeof(T) == 4;

  /// A smaller sum may have lost digits to terms that underflowed.
  static constexpr T kLeastSum = static_cast<T>(kSingle ? 0x1p-100 : 0x1p-996);

  /// Where a sum of up to 2^40 squares overflows or is too small, that of the numbers times one of
  /// these is in range. Being powers of two, they round nothing.
  static constexpr T kShrink = static_cast<T>(kSingle ? 0x1p-88 : 0x1p-704);
  static constexpr T kGrow = 1 / kShrink;

  /// The factor for numbers whose moments came out as given; 1 if they need none.
  static constexpr T scale_for(T mean, T variance, T epsilon) {
    if (!(variance <= std::numeric_limits<T>::max())) return kShrink;
    // Around a larger mean, the square of any deviation is zero or in range.
    const bool is_small = mean < T{0x1p-20} && mean > T{-0x1p-20};
    return is_small && variance + epsilon < kLeastSum ? kGrow : T{1};
  }

  /// A variance plus epsilon, as `value / scale^2`.
  struct Padded {
    T value;
    T scale;
  };

  /// Given the variance of numbers times `scale`. Shrinking could make epsilon vanish, so it is
  /// undone where it can be.
  static constexpr Padded padded(T scaled_variance, T scale, T epsilon) {
    const T variance = scaled_variance / scale / scale;
    if (scale <= 1 && variance <= std::numeric_limits<T>::max()) return {variance + epsilon, 1};
    return {scaled_variance + epsilon * scale * scale, scale};
  }
};

/// Whether the sum of a p-norm's powers can leave the range while the norm stays within it.
inline bool powers_outrun_norm(double p) { return std::isfinite(p) && (p > 1 || p <= -1); }

}  // namespace umiak
