// Elementary functions of float and double vectors, right to a few units in the last place and for
// infinities, NaN, zeros and subnormals. Include it after <hwy/foreach_target.h>.

#if defined(UMIAK_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_VECTOR_MATH_INL_H
#undef UMIAK_VECTOR_MATH_INL_H
#else
#define UMIAK_VECTOR_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace series {

template <class T>
struct Format : std::numeric_limits<T> {
  static constexpr bool kSingle = sizeof(T) == 4;
  static constexpr int kMantissaBits = Format::digits - 1;
  static constexpr int kBias = Format::max_exponent - 1;
  /// Adding it rounds to an integer, which then lies in the low bits.
  static constexpr T kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;
  /// ln 2 in two parts, the first so short that its product with any exponent is exact.
  static constexpr T kLn2High = kSingle ? 0x1.63p-1 : 0x1.62e42feep-1;
  static constexpr T kLn2Low = static_cast<T>(std::numbers::ln2_v<long double> - kLn2High);
  /// Beyond these, exp rounds to zero and to infinity.
  static constexpr T kExpLowest = kSingle ? -104 : -746;
  static constexpr T kExpHighest = kSingle ? 89 : 710;

  /// The Taylor series of (exp(r) - 1 - r) / r^2, for |r| <= ln(2) / 2.
  static constexpr auto kExp = [] {
    std::array<T, kSingle ? 6 : 12> terms{};
    double factorial = 1;
    for (size_t i = 0; i < terms.size(); ++i) {
      factorial *= static_cast<double>(i + 2);
      terms[i] = static_cast<T>(1 / factorial);
    }
    return terms;
  }();

  /// The Taylor series of (2 atanh(s) - 2 s) / s^3 in s^2, for |s| <= 0.172.
  static constexpr auto kLog = [] {
    std::array<T, kSingle ? 4 : 10> terms{};
    for (size_t i = 0; i < terms.size(); ++i) terms[i] = 2 / static_cast<T>(2 * i + 3);
    return terms;
  }();
};

template <class D, size_t kCount>
HWY_INLINE hn::Vec<D> horner(D d, hn::Vec<D> x, const std::array<hn::TFromD<D>, kCount>& terms) {
  auto sum = hn::Set(d, terms.back());
  for (size_t i = kCount - 1; i-- > 0;) sum = hn::MulAdd(sum, x, hn::Set(d, terms[i]));
  return sum;
}

/// 2^n, for an n that a normal number can have.
template <class D>
HWY_INLINE hn::Vec<D> power_of_two(D d, hn::Vec<hn::RebindToSigned<D>> n) {
  using F = Format<hn::TFromD<D>>;
  const hn::RebindToSigned<D> di;
  return hn::BitCast(d, hn::ShiftLeft<F::kMantissaBits>(hn::Add(n, hn::Set(di, F::kBias))));
}

/// Returns the q, and sets the n, for which exp(x) = 2^n (1 + q).
template <class D>
HWY_INLINE hn::Vec<D> split_exp(D d, hn::Vec<D> x, hn::Vec<hn::RebindToSigned<D>>& n) {
  using T = hn::TFromD<D>;
  using F = Format<T>;
  const hn::RebindToSigned<D> di;
  const auto rounder = hn::Set(d, F::kRounder);
  const auto shifted = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), rounder);
  n = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, rounder));
  const auto whole = hn::Sub(shifted, rounder);
  const auto r = hn::NegMulAdd(whole, hn::Set(d, F::kLn2Low),
                               hn::NegMulAdd(whole, hn::Set(d, F::kLn2High), x));
  return hn::MulAdd(hn::Mul(r, r), horner(d, r, F::kExp), r);
}

}  // namespace series

template <class D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  using F = series::Format<hn::TFromD<D>>;
  // Lanes that vanish are computed as exp(0), since an underflow is slow on some processors.
  const auto vanishes = hn::Lt(x, hn::Set(d, F::kExpLowest));
  const auto highest = hn::Set(d, F::kExpHighest);
  x = hn::IfThenZeroElse(vanishes, hn::IfThenElse(hn::Gt(x, highest), highest, x));
  hn::Vec<hn::RebindToSigned<D>> n;
  const auto q = series::split_exp(d, x, n);
  // Two factors reach the subnormals and infinity, which one cannot.
  const auto half = hn::ShiftRight<1>(n);
  const auto first = series::power_of_two(d, half);
  const auto second = series::power_of_two(d, hn::Sub(n, half));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::MulAdd(q, first, first), second));
}

/// A quicker exp for an x that is not positive. A result close to the subnormals is zero.
template <class D>
HWY_INLINE hn::Vec<D> exp_up_to_one(D d, hn::Vec<D> x) {
  using F = series::Format<hn::TFromD<D>>;
  hn::Vec<hn::RebindToSigned<D>> n;
  const auto q = series::split_exp(d, x, n);
  const auto scale = series::power_of_two(d, n);
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, F::kSingle ? -86 : -707)),
                            hn::MulAdd(q, scale, scale));
}

template <class D>
HWY_INLINE hn::Vec<D> log(D d, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  using F = series::Format<T>;
  const hn::RebindToSigned<D> di;
  const auto tiny = hn::Lt(x, hn::Set(d, F::min()));
  const auto normal = hn::IfThenElse(tiny, hn::Mul(x, hn::Set(d, 1 / F::epsilon())), x);

  // x = 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const auto bits = hn::BitCast(di, hn::Abs(normal));
  const auto lowest = hn::BitCast(di, hn::Set(d, std::numbers::sqrt2_v<T> / 2));
  const auto n = hn::ShiftRight<F::kMantissaBits>(hn::Sub(bits, lowest));
  const auto f =
      hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<F::kMantissaBits>(n))), hn::Set(d, 1));
  const auto rounder = hn::Set(d, F::kRounder);
  const auto e = hn::Sub(hn::Sub(hn::BitCast(d, hn::Add(hn::BitCast(di, rounder), n)), rounder),
                         hn::IfThenElseZero(tiny, hn::Set(d, F::kMantissaBits)));

  // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
  const auto s = hn::Div(f, hn::Add(f, hn::Set(d, 2)));
  const auto z = hn::Mul(s, s);
  const auto fraction = hn::NegMulAdd(s, hn::NegMulAdd(z, series::horner(d, z, F::kLog), f), f);
  auto y = hn::MulAdd(e, hn::Set(d, F::kLn2High), hn::MulAdd(e, hn::Set(d, F::kLn2Low), fraction));

  y = hn::IfThenElse(hn::Gt(x, hn::Zero(d)), y, hn::Set(d, F::quiet_NaN()));
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -F::infinity()), y);
  return hn::IfThenElse(hn::Eq(x, hn::Set(d, F::infinity())), x, y);
}

/// x^p, with the special cases of `std::pow`. The error grows with |p log x|: about that many units
/// in the last place.
template <class D>
HWY_INLINE hn::Vec<D> pow(D d, hn::Vec<D> x, hn::Vec<D> p) {
  using F = series::Format<hn::TFromD<D>>;
  const auto one = hn::Set(d, 1);
  const auto size = hn::Abs(x);
  auto y = exp(d, hn::Mul(p, log(d, size)));
  y = hn::IfThenElse(hn::And(hn::Eq(size, one), hn::IsInf(p)), one, y);

  const auto half = hn::Mul(p, hn::Set(d, 0.5));
  const auto whole = hn::Eq(hn::Floor(p), p);
  y = hn::IfThenElse(hn::AndNot(hn::Eq(hn::Floor(half), half), whole), hn::CopySign(y, x), y);
  const auto negative = hn::And(hn::Lt(x, hn::Zero(d)), hn::IsFinite(x));
  y = hn::IfThenElse(hn::AndNot(whole, negative), hn::Set(d, F::quiet_NaN()), y);
  return hn::IfThenElse(hn::Or(hn::Eq(p, hn::Zero(d)), hn::Eq(x, one)), one, y);
}

template <class D>
HWY_INLINE hn::Vec<D> pow(D d, hn::Vec<D> x, hn::TFromD<D> p) {
  return pow(d, x, hn::Set(d, p));
}

template <class D>
HWY_INLINE hn::Vec<D> log1p(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1);
  const auto sum = hn::Add(x, one);
  // The quotient makes up for the rounding of the sum.
  const auto y = hn::Mul(log(d, sum), hn::Div(x, hn::Sub(sum, one)));
  const auto infinity = hn::Set(d, series::Format<hn::TFromD<D>>::infinity());
  return hn::IfThenElse(hn::Or(hn::Eq(sum, one), hn::Eq(x, infinity)), x, y);
}

template <class D>
HWY_INLINE hn::Vec<D> tanh(D d, hn::Vec<D> x) {
  const auto saturated = hn::Set(d, 20);
  const auto size = hn::IfThenElse(hn::Gt(hn::Abs(x), saturated), saturated, hn::Abs(x));
  hn::Vec<hn::RebindToSigned<D>> n;
  const auto q = series::split_exp(d, hn::Mul(size, hn::Set(d, -2)), n);
  const auto scale = series::power_of_two(d, n);
  const auto expm1 = hn::MulAdd(q, scale, hn::Sub(scale, hn::Set(d, 1)));
  return hn::CopySign(hn::Div(expm1, hn::Add(expm1, hn::Set(d, 2))), x);
}

template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1);
  const auto small = exp(d, hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
}

template <class D>
HWY_INLINE hn::Vec<D> log_sigmoid(D d, hn::Vec<D> x) {
  return hn::Sub(hn::Min(x, hn::Zero(d)), log1p(d, exp(d, hn::Neg(hn::Abs(x)))));
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
