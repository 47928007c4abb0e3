// The activations that have kernels, for one vector.
// Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_CURVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_CURVES_INL_H
#undef UMIAK_KERNELS_CPU_CURVES_INL_H
#else
#define UMIAK_KERNELS_CPU_CURVES_INL_H
#endif

#include <cmath>

#include "umiak/kernels/activation.h"
#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

using Form = Curve::Form;

/// A curve at some x. The compiler drops the half that a kernel does not store.
template <class T>
struct Point {
  Vector<T> value;
  Vector<T> slope;
};

/// Unlike Min and Max, this keeps a NaN on every target.
template <class T>
HWY_INLINE Vector<T> held(Vector<T> x, double low, double high) {
  const Vector<T> least = splat(static_cast<T>(low));
  const Vector<T> most = splat(static_cast<T>(high));
  return hn::IfThenElse(hn::Lt(x, least), least, hn::IfThenElse(hn::Gt(x, most), most, x));
}

/// The normal distribution function, given `bell`, which is exp(-x^2 / 2).
template <class T>
HWY_INLINE Vector<T> normal_cdf(Vector<T> x, [[maybe_unused]] Vector<T> bell) {
  const Tag<T> d;
  if constexpr (std::is_same_v<T, float>) {
    // A least-squares fit of the tail over the bell, with a relative error below 2e-7.
    constexpr std::array<float, 9> kFit{0.0997891352F, 0.0986593664F, 0.102719381F,
                                        0.0370142311F, 0.191931188F,  -0.191124886F,
                                        0.282854348F,  -0.146136031F, 0.0242931731F};
    const Vector<T> one = splat(1.0F);
    const Vector<T> t = hn::Div(one, hn::MulAdd(hn::Abs(x), splat(0.25F), one));
    const Vector<T> tail = hn::Mul(bell, hn::Mul(t, series::horner(d, t, kFit)));
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail));
  } else {
    std::array<T, kLanes<T>> lanes;
    hn::StoreU(x, d, lanes.data());
    for (T& lane : lanes) lane = std::erfc(-lane / std::numbers::sqrt2) / 2;
    return hn::LoadU(d, lanes.data());
  }
}

/// `x * sigmoid(u)`, where `rise` is x times the slope of u.
template <class T>
HWY_INLINE Point<T> gated(Vector<T> x, Vector<T> u, Vector<T> rise) {
  const Vector<T> gate = sigmoid(Tag<T>(), u);
  return {hn::Mul(x, gate), hn::MulAdd(hn::NegMulAdd(gate, gate, gate), rise, gate)};
}

template <Form kForm, class T>
HWY_INLINE Point<T> point_of(const Curve& curve, Vector<T> x) {
  const Tag<T> d;
  const auto number = [](double value) HWY_ATTR { return splat(static_cast<T>(value)); };
  const Vector<T> one = number(1);
  if constexpr (kForm == Form::Gelu) {
    const Vector<T> near = held<T>(x, -Curve::kSaturated, Curve::kSaturated);
    const Vector<T> bell = exp(d, hn::Mul(hn::Mul(near, near), number(-0.5)));
    const Vector<T> gate = normal_cdf<T>(near, bell);
    const Vector<T> peak = number(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return {hn::Mul(x, gate), hn::MulAdd(hn::Mul(near, peak), bell, gate)};
  } else if constexpr (kForm == Form::TanhGelu) {
    const Vector<T> near = held<T>(x, -Curve::kSaturated, Curve::kSaturated);
    const Vector<T> linear = hn::Mul(near, number(Curve::kLinear));
    const Vector<T> cubic = hn::Mul(hn::Mul(near, near), hn::Mul(near, number(Curve::kCubic)));
    return gated<T>(x, hn::Add(linear, cubic), hn::MulAdd(cubic, number(3), linear));
  } else if constexpr (kForm == Form::Silu) {
    return gated<T>(x, x, x);
  } else if constexpr (kForm == Form::LeakyRelu) {
    const Vector<T> slope = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), number(curve.slope), one);
    return {hn::Mul(x, slope), slope};
  } else if constexpr (kForm == Form::HardTanh) {
    const auto within = hn::And(hn::Gt(x, number(curve.low)), hn::Lt(x, number(curve.high)));
    return {held<T>(x, curve.low, curve.high), hn::IfThenElseZero(within, one)};
  } else {
    const Vector<T> gate = hn::Div(held<T>(hn::Add(x, number(3)), 0, 6), number(6));
    const auto bends = hn::Lt(hn::Abs(x), number(3));
    return {hn::Mul(x, gate), hn::IfThenElse(bends, hn::MulAdd(x, number(1.0 / 6), gate), gate)};
  }
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
