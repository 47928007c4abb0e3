#pragma once

// One element of the `special` kernel, for every backend. Eigen is slow to compile, so each backend
// includes this once.

#ifdef __CUDACC__
// Eigen marks defaulted functions for the device, which nvcc finds needless.
#pragma nv_diag_suppress 20012
#endif

#include <eigen3/unsupported/Eigen/SpecialFunctions>
#include <numbers>

#include "umiak/core/element.h"
#include "umiak/kernels/special.h"

namespace umiak::element {

/// `scaled * exp(|x|)`, which fits a little further than the exponential alone.
UMIAK_PORTABLE inline double unscaled(double scaled, double x) {
  if (math::isinf(x)) return math::copysign(x, scaled);
  const double root = math::exp(math::abs(x) / 2);
  return scaled * root * root;
}

/// Near the peak of a large `a`, Eigen gives up before its series converge.
UMIAK_PORTABLE inline bool is_near_peak(double a, double x) {
  return a > 2000 && math::abs(x - a) < 0.1 * a;
}

/// The upper or lower regularized incomplete gamma function there, by Temme's uniform expansion.
UMIAK_PORTABLE inline double temme(double a, double x, bool upper) {
  const double excess = (x - a) / a;
  const double eta = math::copysign(math::sqrt(2 * (excess - math::log1p(excess))), excess);
  const double first =
      -1.0 / 3 + eta * (1.0 / 12 + eta * (-2.0 / 135 + eta * (1.0 / 864 + eta / 2835)));
  const double second = -1.0 / 540 + eta * (-1.0 / 288 + eta / 378);
  const double z = eta * math::sqrt(a / 2);
  const double rest =
      math::exp(-z * z) / math::sqrt(2 * std::numbers::pi * a) * (first + second / a);
  return upper ? math::erfc(z) / 2 + rest : math::erfc(-z) / 2 - rest;
}

UMIAK_PORTABLE inline double incomplete_gamma(double a, double x, bool upper) {
  if (a >= 0 && (x == 0 || (math::isinf(a) && x > 0 && x < a))) return upper ? 1 : 0;
  if (a == 0 && x > 0) return upper ? 0 : 1;
  if (is_near_peak(a, x)) return temme(a, x, upper);
  return upper ? Eigen::numext::igammac(a, x) : Eigen::numext::igamma(a, x);
}

UMIAK_PORTABLE inline double incomplete_gamma_slope(double a, double x) {
  if (!is_near_peak(a, x)) return Eigen::numext::igamma_der_a(a, x);
  const double step = 1e-4 * math::sqrt(a);
  const bool upper = x > a;
  return (temme(a + step, x, upper) - temme(a - step, x, upper)) / (upper ? -2 * step : 2 * step);
}

UMIAK_PORTABLE inline double binary_exponent(double x) {
  return x == 0 || !math::isfinite(x) ? 0 : math::logb(x) + 1;
}

UMIAK_PORTABLE inline double times_power_of_two(double x, double exponent) {
  constexpr double kBeyondRange = 4096;
  const double whole = math::ceil(exponent);
  if (!math::isfinite(whole)) return x * math::exp2(exponent);
  return math::ldexp(x * math::exp2(exponent - whole),
                     static_cast<int>(math::fmin(math::fmax(whole, -kBeyondRange), kBeyondRange)));
}

template <FloatingElement T>
UMIAK_PORTABLE T next_after(T x, T y) {
  if constexpr (HalfElement<T>) {
    const float from = x;
    const float to = y;
    if (math::isnan(from + to) && from != -to) return T(from + to);
    if (from == to) return y;
    const int away = from == 0 ? (y.bits & 0x8000) + 1 : x.bits + 1;
    x.bits = static_cast<uint16_t>(from == 0 || (from < to) == (from > 0) ? away : x.bits - 1);
    return x;
  } else {
    return math::nextafter(x, y);
  }
}

UMIAK_PORTABLE inline double special_real(Special function, double x, double y) {
  using enum Special;
  // clang-format off
  switch (function) {
    case I0: return unscaled(Eigen::numext::bessel_i0e(x), x);
    case I0e: return Eigen::numext::bessel_i0e(x);
    case I1: return unscaled(Eigen::numext::bessel_i1e(x), x);
    case I1e: return Eigen::numext::bessel_i1e(x);
    case Exponent: return binary_exponent(x);
    case GammaInc: case GammaIncC: return incomplete_gamma(x, y, function == GammaIncC);
    case GammaIncSlope: return incomplete_gamma_slope(x, y);
    case Ldexp: return times_power_of_two(x, y);
    default: return math::copysign(x, y);
  }
  // clang-format on
}

/// In unsigned arithmetic, which holds the magnitude of the lowest integer.
constexpr int64_t special_integer(Special function, int64_t x, int64_t y) {
  uint64_t a = x < 0 ? -static_cast<uint64_t>(x) : static_cast<uint64_t>(x);
  if (function == Special::CopySign) return static_cast<int64_t>(y < 0 ? -a : a);
  for (uint64_t b = y < 0 ? -static_cast<uint64_t>(y) : static_cast<uint64_t>(y); b != 0;) {
    const uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return static_cast<int64_t>(a);
}

template <class T>
UMIAK_PORTABLE T special(Special function, T x, T y) {
  if constexpr (FloatingElement<T>) {
    if (function == Special::NextAfter) return next_after(x, y);
    return convert<T>(special_real(function, convert<double>(x), convert<double>(y)));
  } else {
    return convert<T>(special_integer(function, convert<int64_t>(x), convert<int64_t>(y)));
  }
}

}  // namespace umiak::element
