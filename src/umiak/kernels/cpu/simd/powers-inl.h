// What a p-norm does to each element, and its derivative, for each kind of p. Included once for
// each SIMD target.

#if defined(UMIAK_KERNELS_CPU_POWERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_POWERS_INL_H
#undef UMIAK_KERNELS_CPU_POWERS_INL_H
#else
#define UMIAK_KERNELS_CPU_POWERS_INL_H
#endif

#include <cmath>

#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"
#include "umiak/kernels/float_range.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

// |v|^p. Each is made from p.

template <class T>
struct ZerothPower {
  explicit ZerothPower(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const {
    return hn::IfThenZeroElse(hn::Eq(v, splat<T>(0)), splat<T>(1));
  }
};

template <class T>
struct FirstPower {
  explicit FirstPower(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const { return hn::Abs(v); }
};

template <class T>
struct SecondPower {
  explicit SecondPower(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const { return hn::Mul(v, v); }
};

/// Whether a square root and a few products give the power, far sooner than exp and log.
inline bool is_multiple_of_half(double p) { return p > 0 && p <= 8 && 2 * p == std::floor(2 * p); }

template <class T>
struct PowerByHalves {
  explicit PowerByHalves(double p) : halves(static_cast<int>(2 * p)) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const {
    const Vector<T> base = hn::Abs(v);
    Vector<T> power = (halves & 1) != 0 ? hn::Sqrt(base) : base;
    for (int left = halves; left > 2; left -= 2) power = hn::Mul(power, base);
    return power;
  }
  int halves;
};

template <class T>
struct AnyPower {
  explicit AnyPower(double p) : exponent(static_cast<T>(p)) {}
  HWY_NOINLINE Vector<T> operator()(Vector<T> v) const {
    const Tag<T> d;
    return exp(d, hn::Mul(splat(exponent), log(d, hn::Abs(v))));
  }
  T exponent;
};

/// Calls `visitor.operator()<Fold, Power>()` with the two steps of the norm before its root.
template <class T, class Visitor>
auto visit_norm(double p, const Visitor& visitor) {
  if (p == 0) return visitor.template operator()<Adding, ZerothPower<T>>();
  if (p == 1) return visitor.template operator()<Adding, FirstPower<T>>();
  if (p == 2) return visitor.template operator()<Adding, SecondPower<T>>();
  if (std::isinf(p) && p > 0) return visitor.template operator()<Largest, FirstPower<T>>();
  if (std::isinf(p)) return visitor.template operator()<Smallest, FirstPower<T>>();
  if (is_multiple_of_half(p)) return visitor.template operator()<Adding, PowerByHalves<T>>();
  return visitor.template operator()<Adding, AnyPower<T>>();
}

/// Turns sums of powers into norms.
template <class T>
void take_roots(T* sums, int64_t count, double p) {
  if (p == 0 || p == 1 || std::isinf(p)) return;
  if (p == 2) {
    for_vectors<T>(count, [&](auto at) HWY_ATTR { at.store(hn::Sqrt(at.load(sums)), sums); });
  } else {
    for (int64_t i = 0; i < count; ++i) sums[i] = static_cast<T>(std::pow(double{sums[i]}, 1 / p));
  }
}

/// Whether a sum of powers in T has overflowed, or may have lost terms to underflow.
template <class T, class Sum>
HWY_INLINE bool is_out_of_range(Sum sum) {
  return (sum < FloatRange<T>::kLeastSum) | (sum > std::numeric_limits<Sum>::max());
}

/// The norm whose result is the `peak` of a p-norm: the magnitude with the largest power.
inline double peak_order(double p) { return std::copysign(INFINITY, p); }

/// A norm from the powers of its elements over their `peak`, which stay in range. `each(use)` calls
/// `use` with every element.
template <class T, class Each>
T rescaled_norm(double p, T peak, const Each& each) {
  if (peak == 0 || std::isinf(peak)) return peak;
  double sum = 0;
  each([&](T v) {
    const double ratio = std::abs(double{v} / peak);
    sum += p == 2 ? ratio * ratio : std::pow(ratio, p);
  });
  return static_cast<T>(peak * std::pow(sum, 1 / p));
}

/// Calls `body(i)`, in order, for each of the `sums` that is out of range.
template <class T, class Body>
HWY_INLINE void for_out_of_range(const T* sums, int64_t count, double p, const Body& body) {
  if (!powers_outrun_norm(p)) return;
  for_vectors<T>(count, [&](auto at) HWY_ATTR {
    const Vector<T> v = at.load(sums);
    const auto outside = hn::Or(hn::Lt(v, splat(FloatRange<T>::kLeastSum)),
                                hn::Gt(v, splat(std::numeric_limits<T>::max())));
    if (HWY_LIKELY(hn::AllFalse(Tag<T>(), outside))) return;
    for (int64_t i = at.offset; i < std::min(at.offset + kLanes<T>, count); ++i) {
      if (is_out_of_range<T>(sums[i])) body(i);
    }
  });
}

/// `take_roots`, with `redo(i)` as the norm for each sum that is out of range.
template <class T, class Redo>
void take_roots(T* sums, int64_t count, double p, const Redo& redo) {
  int64_t done = 0;
  for_out_of_range(sums, count, p, [&](int64_t i) {
    take_roots(sums + done, i - done, p);
    sums[i] = redo(i);
    done = i + 1;
  });
  take_roots(sums + done, count - done, p);
}

// The derivative of a norm by an element `v`, where that is not zero. Each is made from p.

template <class T>
struct UnitSlope {
  explicit UnitSlope(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v, Vector<T> /*norm*/) const {
    return hn::IfThenElse(hn::IsNaN(v), v, hn::CopySignToAbs(splat<T>(1), v));
  }
};

template <class T>
struct EuclideanSlope {
  explicit EuclideanSlope(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v, Vector<T> norm) const { return hn::Div(v, norm); }
};

/// Every element that ties for the extreme gets the whole gradient.
template <class T>
struct ExtremeSlope {
  explicit ExtremeSlope(double /*p*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v, Vector<T> norm) const {
    return hn::IfThenElseZero(hn::Eq(hn::Abs(v), norm), hn::CopySignToAbs(splat<T>(1), v));
  }
};

template <class T, class Power>
struct PowerSlope {
  explicit PowerSlope(double p) : power(p - 1) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v, Vector<T> norm) const {
    return hn::CopySignToAbs(power(hn::Div(v, norm)), v);
  }
  Power power;
};

/// Calls `visitor.operator()<Slope>()` for a p that is not zero.
template <class T, class Visitor>
auto visit_slope(double p, const Visitor& visitor) {
  if (p == 1) return visitor.template operator()<UnitSlope<T>>();
  if (p == 2) return visitor.template operator()<EuclideanSlope<T>>();
  if (std::isinf(p)) return visitor.template operator()<ExtremeSlope<T>>();
  if (is_multiple_of_half(p - 1)) {
    return visitor.template operator()<PowerSlope<T, PowerByHalves<T>>>();
  }
  return visitor.template operator()<PowerSlope<T, AnyPower<T>>>();
}

/// `grad` times the slope, and zero at the kinks where the element or the norm is zero.
template <class T, class Slope>
HWY_INLINE Vector<T> norm_gradient(const Slope& slope, Vector<T> v, Vector<T> norm,
                                   Vector<T> grad) {
  const auto kink = hn::Or(hn::Eq(v, splat<T>(0)), hn::Eq(norm, splat<T>(0)));
  return hn::IfThenZeroElse(kink, hn::Mul(grad, slope(v, norm)));
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
