#pragma once

// From random bits to values, for every backend.

#include <algorithm>

#include "umiak/core/element.h"
#include "umiak/core/generator.h"

namespace umiak {

/// Values come in batches of this many. Word w of a batch's block b makes the value at
/// `b + w * blocks`, where words are as wide as the values. So all devices draw the same numbers.
inline constexpr int64_t kRandomBatch = 256;

/// Calls `visitor.operator()<T>()` with the element type of a floating dtype.
template <class Visitor>
void visit_floating(DType dtype, const Visitor& visitor) {
  visit_dtype(dtype, [&]<class T>() {
    if constexpr (FloatingElement<T>) visitor.template operator()<T>();
  });
}

/// The largest T that is below `bound` once that is rounded to T.
template <FloatingElement T>
Compute<T> largest_below(double bound) {
  T value = convert<T>(bound);
  if constexpr (HalfElement<T>) {
    value.bits = static_cast<uint16_t>(value > 0 ? value.bits - 1 : (value.bits | 0x8000) + 1);
    return value;
  } else {
    return std::nextafter(value, -std::numeric_limits<T>::infinity());
  }
}

/// Stretches [0, 1) over an interval.
template <class Real>
struct Spread {
  /// For results that stay below `high` once they are rounded to T.
  template <FloatingElement T>
  static Spread over(double low, double high) {
    return {static_cast<Real>(low), static_cast<Real>(high / 2 - low / 2),
            std::max<Real>(largest_below<T>(high), convert<T>(low))};
  }

  constexpr Real operator()(Real unit) const {
    return std::min(start + unit * half + unit * half, top);
  }

  Real start;
  /// The whole width may overflow where half of it does not.
  Real half;
  Real top;
};

/// An integer below `range`. Its bias is at most range / 2^64.
constexpr uint64_t scale_bits(uint64_t bits, uint64_t range) {
  return static_cast<uint64_t>(__uint128_t{bits} * range >> 64);
}

/// The same from 128 bits.
constexpr uint64_t scale_bits(uint64_t bits, uint64_t finer, uint64_t range) {
  return static_cast<uint64_t>((__uint128_t{bits} * range + scale_bits(finer, range)) >> 64);
}

/// Robert's rejection method (1995). It proposes an exponential distance from the interval's point
/// nearest the mean, and accepts most proposals however narrow or remote the interval is.
class TruncatedNormal {
 public:
  TruncatedNormal(double mean, double std, double low, double high)
      : std_(std),
        low_(low),
        high_(high),
        mode_(std::clamp(mean, low, high)),
        rate_(best_rate(std::abs(mode_ - mean) / std)),
        mass_below_(-std::expm1(-rate_ * (mode_ - low) / std)),
        mass_above_(-std::expm1(-rate_ * (high - mode_) / std)),
        least_miss_(std::max(1 / rate_ - std::max(mode_ - low, high - mode_) / std, 0.0)) {}

  UMIAK_PORTABLE double draw(const RandomStream& stream, uint64_t position) const {
    // Each attempt at an element reads another part of the stream.
    for (;; position += uint64_t{1} << 48) {
      const std::array<uint32_t, 4> bits = stream.block(position);
      const double mass = unit(bits[0], bits[1]) * (mass_below_ + mass_above_) - mass_below_;
      const double distance = -math::log1p(-math::abs(mass)) / rate_;
      const double miss = distance - 1 / rate_;
      if (unit(bits[2], bits[3]) > math::exp((least_miss_ * least_miss_ - miss * miss) / 2))
        continue;
      if (!math::isfinite(distance)) return mode_;
      return std::min(std::max(mode_ + math::copysign(distance * std_, mass), low_), high_);
    }
  }

 private:
  static double best_rate(double start) { return start / 2 + std::hypot(start / 2, 1); }
  static constexpr double unit(uint64_t high, uint64_t low) {
    return static_cast<double>(high << 21 | low >> 11) * 0x1p-53;
  }

  double std_;
  double low_;
  double high_;
  double mode_;
  double rate_;
  double mass_below_;
  double mass_above_;
  double least_miss_;
};

}  // namespace umiak
