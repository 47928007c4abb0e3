#pragma once

// Probabilities by their logarithms.

#include <cmath>
#include <limits>
#include <utility>

namespace umiak::host {

inline constexpr double kNever = -std::numeric_limits<double>::infinity();

/// `log(exp(a) + exp(b) + exp(c))`.
inline double log_add(double a, double b, double c = kNever) {
  if (a < b) std::swap(a, b);
  if (a < c) std::swap(a, c);
  if (a == kNever) return b + c;
  return a + std::log1p(std::exp(b - a) + (c == kNever ? 0 : std::exp(c - a)));
}

}  // namespace umiak::host
