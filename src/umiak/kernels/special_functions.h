#pragma once

// Special functions that the C++ library lacks, for every backend. They work in double.

#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>

#include "umiak/core/portable.h"

namespace umiak::element {

/// Recurrences raise an argument to this, where the asymptotic series below are exact in double.
inline constexpr double kAsymptotic = 12;

/// `B(2k) / 2k` for k from 1, where B are Bernoulli's numbers.
constexpr std::array<double, 9> bernoulli_ratios() {
  return {1.0 / 12,       -1.0 / 120, 1.0 / 252,      -1.0 / 240,     1.0 / 132,
          -691.0 / 32760, 1.0 / 12,   -3617.0 / 8160, 43867.0 / 14364};
}

template <std::floating_point T>
UMIAK_PORTABLE T log_gamma(T x) {
#ifdef __CUDA_ARCH__
  return ::lgamma(x);
#else
  // std::lgamma writes the sign to a global, on which threads would race.
  int sign = 0;
  return static_cast<T>(::lgamma_r(x, &sign));
#endif
}

UMIAK_PORTABLE inline double digamma(double x) {
  if (x == 0) return -1 / x;
  double total = 0;
  if (x < 0) {
    const double offset = x - math::nearbyint(x);
    if (offset == 0) return std::numeric_limits<double>::quiet_NaN();
    total = -std::numbers::pi / math::tan(std::numbers::pi * offset);
    x = 1 - x;
  }
  while (x < kAsymptotic) total -= 1 / x++;
  const double shrink = 1 / (x * x);
  double power = 1;
  double series = 0;
  for (const double ratio : bernoulli_ratios()) {
    power *= shrink;
    series += ratio * power;
  }
  return total + (math::log(x) - 0.5 / x - series);
}

/// The sum of `n! / (x + k)^(n + 1)` over k from 0, for positive `x` and `n`: a multiple of
/// Hurwitz's zeta function, by the Euler-Maclaurin formula.
UMIAK_PORTABLE inline double scaled_zeta(double x, double n) {
  // From 171 on, n! alone overflows where a term need not.
  const bool is_large = n > 100;
  const double factorial = is_large ? log_gamma(n + 1) : math::tgamma(n + 1);
  const auto term = [&] {
    return is_large ? math::exp(factorial - (n + 1) * math::log(x))
                    : factorial * math::pow(x, -n) / x;
  };
  if (math::isinf(x)) return 0;
  double total = 0;
  while (x < kAsymptotic + 2 * n) {
    const double next = term();
    if (total + next == total || math::isinf(next)) return total + next;
    total += next;
    ++x;
  }
  double series = 0.5;
  double factor = (n + 1) / x;
  double order = 2;
  for (const double ratio : bernoulli_ratios()) {
    series += ratio * factor;
    factor *= (n + order) * (n + order + 1) / (order * (order + 1) * x * x);
    order += 2;
  }
  // The integral's term is apart, since it outlasts the others' underflow.
  const double integral = is_large ? term() * x / n : factorial * math::pow(x, -n) / n;
  return total + (integral + term() * series);
}

/// The derivative of `digamma` of order `n`, a positive integer.
UMIAK_PORTABLE inline double polygamma(double x, double n) {
  const double sign = math::fmod(n, 2.0) == 1 ? 1 : -1;
  if (!(x <= 0)) return sign * scaled_zeta(x, n);
  const double part = x - math::floor(x);
  if (part == 0) return sign * std::numeric_limits<double>::infinity();
  // The terms below zero are those from `ceil(x) - x` up to `1 - x`, mirrored.
  return sign * scaled_zeta(part, n) + (scaled_zeta(math::ceil(x) - x, n) - scaled_zeta(1 - x, n));
}

template <std::floating_point T>
UMIAK_PORTABLE T inverse_erf(T y) {
#ifdef __CUDA_ARCH__
  return ::erfinv(y);
#else
  using std::numbers::inv_sqrtpi;
  const double size = std::abs(y);
  if (size == 1) return y * std::numeric_limits<T>::infinity();
  // Winitzki's approximation is within 0.3%, and each of Halley's steps triples the digits.
  constexpr double kFit = 0.147;
  const double logarithm = std::log1p(-size * size);
  const double middle = 2 * std::numbers::inv_pi / kFit + logarithm / 2;
  double x = size < 0.01 ? size / (2 * inv_sqrtpi)
                         : std::sqrt(std::sqrt(middle * middle - logarithm / kFit) - middle);
  for (int step = 0; step < (sizeof(T) > 4 ? 3 : 2); ++step) {
    // Near 1, erf has no digits left to tell by.
    const double excess = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= excess / (2 * inv_sqrtpi * std::exp(-x * x) + x * excess);
  }
  return std::copysign(static_cast<T>(x), y);
#endif
}

}  // namespace umiak::element
