#pragma once

// What each elementwise op does to one element, for every backend. A function accepts just the
// types for which its op is defined. Narrow integers arrive as int32, and half floats as float.

#include <concepts>
#include <numbers>

#include "umiak/core/element.h"
#include "umiak/kernels/element_ops.h"
#include "umiak/kernels/special_functions.h"

namespace umiak::element {

template <class T>
concept Any = true;
template <class T>
concept Bits = std::integral<T>;
template <class T>
concept Bool = std::same_as<T, bool>;
template <class T>
concept Integer = std::signed_integral<T>;
template <class T>
concept Float = std::floating_point<T>;
template <class T>
concept Real = Integer<T> || Float<T>;
template <class T>
concept Inexact = Float<T> || ComplexElement<T>;
template <class T>
concept Number = Real<T> || ComplexElement<T>;

/// `x` in a type whose arithmetic wraps around where that of T would be undefined.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (Integer<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

template <Real T>
constexpr bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <Number T>
UMIAK_PORTABLE T negate(T x) {
  return static_cast<T>(-wrapping(x));
}

template <Number T>
UMIAK_PORTABLE auto absolute(T x) {
  if constexpr (Integer<T>) {
    return x < 0 ? negate(x) : x;
  } else {
    return math::abs(x);
  }
}

template <Number T>
UMIAK_PORTABLE T sign(T x) {
  if constexpr (ComplexElement<T>) {
    return x == T{} ? x : x / math::abs(x);
  } else {
    return is_nan(x) ? x : static_cast<T>(x > 0) - static_cast<T>(x < 0);
  }
}

/// Has the sign of `y`. An integer `y` of zero gives zero, and is for the kernel to report.
template <Real T>
UMIAK_PORTABLE T remainder(T x, T y) {
  T rest{};
  if constexpr (Integer<T>) {
    if (y != 0 && y != -1) rest = x % y;
  } else {
    rest = math::fmod(x, y);
    if (rest == 0) return math::copysign(T{0}, y);
  }
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/// The quotient that goes with `remainder`.
template <Real T>
UMIAK_PORTABLE T floor_divide(T x, T y) {
  if constexpr (Integer<T>) {
    if (y == 0) return 0;
    if (y == -1) return negate(x);
    return x / y - static_cast<T>(x % y != 0 && (x < 0) != (y < 0));
  } else {
    if (y == 0) return x / y;
    // Flooring x / y would be one too high where that quotient rounds up to an integer.
    const T rest = math::fmod(x, y);
    return math::nearbyint((x - rest) / y) - static_cast<T>(rest != 0 && (rest < 0) != (y < 0));
  }
}

/// A negative power of an integer is truncated, which leaves zero unless the base is 1 or -1.
template <Number T>
UMIAK_PORTABLE T power(T x, T y) {
  if constexpr (Integer<T>) {
    if (y < 0 && x != 1 && x != -1) return 0;
    auto result = wrapping(T{1});
    auto base = wrapping(x);
    for (auto bits = wrapping(y); bits != 0; bits >>= 1, base *= base) {
      if ((bits & 1) != 0) result *= base;
    }
    return static_cast<T>(result);
  } else {
    return y == T{} ? T{1} : math::pow(x, y);
  }
}

template <Inexact T>
UMIAK_PORTABLE T expm1(T x) {
  if constexpr (ComplexElement<T>) {
    const auto sine = math::sin(x.imag() / 2);
    return {math::expm1(x.real()) * math::cos(x.imag()) - 2 * sine * sine,
            math::exp(x.real()) * math::sin(x.imag())};
  } else {
    return math::expm1(x);
  }
}

template <Inexact T>
UMIAK_PORTABLE T log1p(T x) {
  if constexpr (ComplexElement<T>) {
    const T sum = T{1} + x;
    if (sum == T{1}) return x;
    return math::abs(x) < 0.5 ? math::log(sum) * (x / (sum - T{1})) : math::log(sum);
  } else {
    return math::log1p(x);
  }
}

template <Inexact T>
UMIAK_PORTABLE T log2(T x) {
  if constexpr (ComplexElement<T>) {
    constexpr auto kFactor = std::numbers::log2e_v<typename T::value_type>;
    return math::log(x) * kFactor;
  } else {
    return math::log2(x);
  }
}

template <Inexact T>
UMIAK_PORTABLE T sigmoid(T x) {
  if (math::real(x) >= 0) return T{1} / (T{1} + math::exp(-x));
  const T small = math::exp(x);
  return small / (T{1} + small);
}

template <Integer T>
constexpr bool is_shift(T count) {
  return wrapping(count) < 8 * sizeof(T);
}

/// Chooses among the overloads of `evaluate`.
template <auto kOp>
struct Tag {};

#define UMIAK_UNARY(op, Domain) \
  template <Domain T>           \
  UMIAK_PORTABLE auto evaluate(Tag<UnaryOp::op> /*op*/, T x)
#define UMIAK_BINARY(op, Domain) \
  template <Domain T>            \
  UMIAK_PORTABLE auto evaluate(Tag<BinaryOp::op> /*op*/, T x, T y)

// clang-format off
UMIAK_UNARY(Neg, Number) { return negate(x); }
UMIAK_UNARY(Abs, Number) { return absolute(x); }
UMIAK_UNARY(Sign, Number) { return sign(x); }
UMIAK_UNARY(Square, Number) { return T(wrapping(x) * wrapping(x)); }
UMIAK_UNARY(Sqrt, Inexact) { return math::sqrt(x); }
UMIAK_UNARY(Rsqrt, Inexact) { return T{1} / math::sqrt(x); }
UMIAK_UNARY(Reciprocal, Inexact) { return T{1} / x; }
UMIAK_UNARY(Exp, Inexact) { return math::exp(x); }
UMIAK_UNARY(Expm1, Inexact) { return element::expm1(x); }
UMIAK_UNARY(Log, Inexact) { return math::log(x); }
UMIAK_UNARY(Log2, Inexact) { return element::log2(x); }
UMIAK_UNARY(Log10, Inexact) { return math::log10(x); }
UMIAK_UNARY(Log1p, Inexact) { return element::log1p(x); }
UMIAK_UNARY(Sin, Inexact) { return math::sin(x); }
UMIAK_UNARY(Cos, Inexact) { return math::cos(x); }
UMIAK_UNARY(Tan, Inexact) { return math::tan(x); }
UMIAK_UNARY(Asin, Inexact) { return math::asin(x); }
UMIAK_UNARY(Acos, Inexact) { return math::acos(x); }
UMIAK_UNARY(Atan, Inexact) { return math::atan(x); }
UMIAK_UNARY(Sinh, Inexact) { return math::sinh(x); }
UMIAK_UNARY(Cosh, Inexact) { return math::cosh(x); }
UMIAK_UNARY(Tanh, Inexact) { return math::tanh(x); }
UMIAK_UNARY(Asinh, Inexact) { return math::asinh(x); }
UMIAK_UNARY(Acosh, Inexact) { return math::acosh(x); }
UMIAK_UNARY(Atanh, Inexact) { return math::atanh(x); }
UMIAK_UNARY(Erf, Float) { return math::erf(x); }
UMIAK_UNARY(Erfinv, Float) { return inverse_erf(x); }
UMIAK_UNARY(Lgamma, Float) { return log_gamma(x); }
UMIAK_UNARY(Digamma, Float) { return static_cast<T>(digamma(x)); }
UMIAK_UNARY(Sigmoid, Inexact) { return sigmoid(x); }
UMIAK_UNARY(LogSigmoid, Float) {
  return (x > 0 ? T{0} : x) - math::log1p(math::exp(-math::abs(x)));
}
UMIAK_UNARY(Relu, Real) { return x <= 0 ? T{0} : x; }
UMIAK_UNARY(Floor, Float) { return math::floor(x); }
UMIAK_UNARY(Ceil, Float) { return math::ceil(x); }
UMIAK_UNARY(Round, Float) { return math::nearbyint(x); }
UMIAK_UNARY(Trunc, Float) { return math::trunc(x); }
UMIAK_UNARY(Conj, ComplexElement) { return math::conj(x); }
UMIAK_UNARY(Imag, Inexact) { return math::imag(x); }
UMIAK_UNARY(Angle, Inexact) { return math::atan2(math::imag(x), math::real(x)); }
UMIAK_UNARY(IsNan, Inexact) {
  return math::isnan(math::real(x)) || math::isnan(math::imag(x));
}
UMIAK_UNARY(IsInf, Inexact) {
  return math::isinf(math::real(x)) || math::isinf(math::imag(x));
}
UMIAK_UNARY(IsFinite, Inexact) {
  return math::isfinite(math::real(x)) && math::isfinite(math::imag(x));
}
UMIAK_UNARY(LogicalNot, Bool) { return !x; }
UMIAK_UNARY(BitwiseNot, Integer) { return ~x; }

UMIAK_BINARY(Add, Number) { return T(wrapping(x) + wrapping(y)); }
UMIAK_BINARY(Subtract, Number) { return T(wrapping(x) - wrapping(y)); }
UMIAK_BINARY(Multiply, Number) { return T(wrapping(x) * wrapping(y)); }
UMIAK_BINARY(Divide, Inexact) { return x / y; }
UMIAK_BINARY(FloorDivide, Real) { return floor_divide(x, y); }
UMIAK_BINARY(Remainder, Real) { return element::remainder(x, y); }
UMIAK_BINARY(Polygamma, Float) { return static_cast<T>(polygamma(x, y)); }
UMIAK_BINARY(Pow, Number) { return power(x, y); }
UMIAK_BINARY(Maximum, Real) { return x > y || is_nan(x) ? x : y; }
UMIAK_BINARY(Minimum, Real) { return x < y || is_nan(x) ? x : y; }
UMIAK_BINARY(Fmax, Real) { return x > y || is_nan(y) ? x : y; }
UMIAK_BINARY(Fmin, Real) { return x < y || is_nan(y) ? x : y; }
UMIAK_BINARY(Heaviside, Real) { return x == 0 ? y : static_cast<T>(x > 0); }
UMIAK_BINARY(ReluGrad, Real) { return y > 0 ? x : T{0}; }
UMIAK_BINARY(Atan2, Float) { return math::atan2(x, y); }
UMIAK_BINARY(Complex, Float) { return math::complex<T>(x, y); }
UMIAK_BINARY(Equal, Any) { return x == y; }
UMIAK_BINARY(NotEqual, Any) { return x != y; }
UMIAK_BINARY(Less, Real) { return x < y; }
UMIAK_BINARY(LessEqual, Real) { return x <= y; }
UMIAK_BINARY(Greater, Real) { return x > y; }
UMIAK_BINARY(GreaterEqual, Real) { return x >= y; }
UMIAK_BINARY(LogicalAnd, Bool) { return x && y; }
UMIAK_BINARY(LogicalOr, Bool) { return x || y; }
UMIAK_BINARY(LogicalXor, Bool) { return x != y; }
UMIAK_BINARY(BitwiseAnd, Bits) { return T(x & y); }
UMIAK_BINARY(BitwiseOr, Bits) { return T(x | y); }
UMIAK_BINARY(BitwiseXor, Bits) { return T(x ^ y); }
// A count that is negative or too large shifts every bit out.
UMIAK_BINARY(ShiftLeft, Integer) { return is_shift(y) ? x << y : T{0}; }
UMIAK_BINARY(ShiftRight, Integer) {
  return x >> (is_shift(y) ? y : T{8 * sizeof(T) - 1});
}
// clang-format on

#undef UMIAK_UNARY
#undef UMIAK_BINARY

/// What the op gives for these operands. There is no such type if it is not defined for them.
template <auto kOp, class... Operands>
using ResultOf = decltype(evaluate(Tag<kOp>(), Operands()...));

template <auto kOp, class... Operands>
concept Defined = requires { typename ResultOf<kOp, Operands...>; };

}  // namespace umiak::element
