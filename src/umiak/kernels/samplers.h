#pragma once

// Gamma, Poisson and binomial variates, for every backend. Each is NaN for a parameter out of
// range.

#include <numbers>

#include "umiak/core/generator.h"
#include "umiak/kernels/special_functions.h"

namespace umiak {

/// Draws one element. Each attempt reads another part of the stream.
class Sampler {
 public:
  constexpr Sampler(RandomStream stream, int64_t position)
      : stream_(stream), position_(static_cast<uint64_t>(position)) {}

  /// Marsaglia and Tsang's method (2000).
  UMIAK_PORTABLE double gamma(double concentration) {
    if (!(concentration >= 0)) return kNan;
    if (concentration == 0 || math::isinf(concentration)) return concentration;
    const bool is_small = concentration < 1;
    const double shrink = is_small ? math::pow(next()[0], 1 / concentration) : 1;
    const double d = concentration + (is_small ? 1 : 0) - 1.0 / 3;
    for (;;) {
      const auto [radius, turn] = next();
      const double z = math::sqrt(-2 * math::log(radius)) * math::cos(2 * std::numbers::pi * turn);
      const double t = z / (3 * math::sqrt(d));
      if (t <= -1) continue;
      const double growth = t * (3 + t * (3 + t));
      if (math::log(next()[0]) < z * z / 2 + d * (3 * math::log1p(t) - growth))
        return shrink * d * (1 + t) * (1 + t) * (1 + t);
    }
  }

  /// Hörmann's transformed rejection (PTRS, 1993).
  UMIAK_PORTABLE double poisson(double rate) {
    if (!(rate >= 0)) return kNan;
    if (rate >= kFixedMean) return rate;
    if (rate < kSmallMean) return invert(math::exp(-rate), rate, 0);
    const double b = 0.931 + 2.53 * math::sqrt(rate);
    const Hat hat{-0.059 + 0.02483 * b, b, rate + 0.43, 1.1239 + 1.1328 / (b - 3.4),
                  0.9277 - 3.6224 / (b - 2)};
    for (;;) {
      const Proposal p = propose(hat);
      if (p.is_sure || (p.k >= 0 && math::log(p.height) <= log_poisson(p.k, rate, p.k - rate)))
        return p.k;
    }
  }

  /// The same author's BTRS.
  UMIAK_PORTABLE double binomial(double count, double chance) {
    if (!(count >= 0 && math::isfinite(count) && chance >= 0 && chance <= 1)) return kNan;
    const double n = math::floor(count);
    return chance > 0.5 ? n - successes(n, 1 - chance) : successes(n, chance);
  }

 private:
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  /// Below this, a search from zero is quick, and the hats do not cover the law.
  static constexpr double kSmallMean = 10;
  /// From here, the deviation is lost in the rounding of the mean.
  static constexpr double kFixedMean = 0x1p112;

  /// The curve above a law, under which points are proposed.
  struct Hat {
    double a;
    double b;
    double centre;
    double area;
    double sure_below;
  };

  struct Proposal {
    double k;
    double height;
    bool is_sure;
  };

  /// Two uniform values, strictly between 0 and 1.
  constexpr std::array<double, 2> next() {
    const std::array<uint32_t, 4> bits = stream_.block(position_);
    position_ += uint64_t{1} << 48;
    return {unit(bits[0], bits[1]), unit(bits[2], bits[3])};
  }

  static constexpr double unit(uint64_t high, uint64_t low) {
    return (static_cast<double>(high << 20 | low >> 12) + 0.5) * 0x1p-52;
  }

  UMIAK_PORTABLE Proposal propose(const Hat& hat) {
    const auto [u, v] = next();
    const double margin = 0.5 - math::abs(u - 0.5);
    return {math::floor((2 * hat.a / margin + hat.b) * (u - 0.5) + hat.centre),
            v * hat.area / (hat.a / (margin * margin) + hat.b),
            margin >= 0.07 && v <= hat.sure_below};
  }

  /// Searches a law whose mass at 0 is given, and at k + 1 is `(rate - k * decline) / (k + 1)`
  /// times that at k.
  UMIAK_PORTABLE double invert(double mass, double rate, double decline) {
    double left = next()[0];
    for (double k = 0;; ++k) {
      left -= mass;
      mass *= (rate - k * decline) / (k + 1);
      if (left <= 0 || mass < 0x1p-80) return k;
    }
  }

  UMIAK_PORTABLE double successes(double n, double p) {
    const double mean = n * p;
    if (mean >= kFixedMean) return mean;
    const double odds = p / (1 - p);
    if (mean < kSmallMean) return invert(math::exp(n * math::log1p(-p)), n * odds, odds);
    const double spread = math::sqrt(mean * (1 - p));
    const double b = 1.15 + 2.53 * spread;
    const Hat hat{-0.0873 + 0.0248 * b + 0.01 * p, b, mean + 0.5, (2.83 + 5.1 / b) * spread,
                  0.92 - 4.2 / b};
    const double peak = log_binomial(math::floor(mean + p), n, mean);
    for (;;) {
      const auto [k, height, is_sure] = propose(hat);
      if (k >= 0 && k <= n && (is_sure || math::log(height) <= log_binomial(k, n, mean) - peak))
        return k;
    }
  }

  /// The logarithm of the mass at `k`, which is `excess` above the rate. With Stirling's series,
  /// the large terms cancel before they are rounded.
  UMIAK_PORTABLE static double log_poisson(double k, double rate, double excess) {
    if (k < 100) return k * math::log(rate) - rate - element::log_gamma(k + 1);
    return excess - k * math::log1p(excess / rate) - math::log(2 * std::numbers::pi * k) / 2 -
           (1 - 1 / (30 * k * k)) / (12 * k);
  }

  /// Up to a constant: successes and failures are Poisson counts, given their sum.
  UMIAK_PORTABLE static double log_binomial(double k, double n, double mean) {
    return log_poisson(k, mean, k - mean) + log_poisson(n - k, n - mean, mean - k);
  }

  RandomStream stream_;
  uint64_t position_;
};

}  // namespace umiak
