#pragma once

#include <numbers>

#include "umiak/kernels/cuda/threads.h"
#include "umiak/kernels/curve.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {

/// A curve's value at `x`, or `grad` times its slope there.
template <class T>
class Tracer {
 public:
  constexpr explicit Tracer(const Curve& curve)
      : form_(curve.form),
        slope_(static_cast<T>(curve.slope)),
        low_(static_cast<T>(curve.low)),
        high_(static_cast<T>(curve.high)) {}

  UMIAK_DEVICE T operator()(T x) const { return point(x).value; }
  UMIAK_DEVICE T operator()(T x, T grad) const { return point(x).slope * grad; }

 private:
  using Form = Curve::Form;

  struct Point {
    T value;
    T slope;
  };

  static constexpr T held(T x, T low, T high) { return x < low ? low : x > high ? high : x; }

  /// `x * sigmoid(u)`, where `rise` is x times the slope of u.
  UMIAK_DEVICE static Point gated(T x, T u, T rise) {
    const T gate = element::sigmoid(u);
    return {x * gate, (gate - gate * gate) * rise + gate};
  }

  UMIAK_DEVICE Point point(T x) const {
    constexpr auto kFar = static_cast<T>(Curve::kSaturated);
    const T near = held(x, -kFar, kFar);
    switch (form_) {
      case Form::Gelu: {
        constexpr auto kScale = static_cast<T>(1 / std::numbers::sqrt2);
        constexpr auto kScaleRest = static_cast<T>(1 / std::numbers::sqrt2 - kScale);
        constexpr auto kRise = static_cast<T>(std::numbers::inv_sqrtpi);
        constexpr auto kPeak = static_cast<T>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
        const T bell = math::exp(-near * near / 2);
        // Far in the tail, erfc magnifies the rounding of its argument.
        const T scaled = near * kScale;
        const T rounding = math::fma(near, kScale, -scaled) + near * kScaleRest;
        const T gate = math::erfc(-scaled) / 2 + rounding * kRise * bell;
        return {x * gate, near * kPeak * bell + gate};
      }
      case Form::TanhGelu: {
        const T linear = near * static_cast<T>(Curve::kLinear);
        const T cubic = near * near * near * static_cast<T>(Curve::kCubic);
        return gated(x, linear + cubic, linear + 3 * cubic);
      }
      case Form::Silu:
        return gated(x, x, x);
      case Form::LeakyRelu:
        return x < 0 ? Point{x * slope_, slope_} : Point{x, 1};
      case Form::HardTanh:
        return {held(x, low_, high_), x > low_ && x < high_ ? T{1} : T{0}};
      case Form::HardSwish:
        break;
    }
    const T gate = held(x + 3, 0, 6) / 6;
    return {x * gate, math::abs(x) < 3 ? x / 6 + gate : gate};
  }

  Form form_;
  T slope_;
  T low_;
  T high_;
};

}  // namespace umiak::cuda
