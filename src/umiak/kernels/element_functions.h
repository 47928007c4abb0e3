#pragma once

// What each elementwise op does to one element, for every backend. A function accepts just the
// types for which its op is defined. Narrow integers arrive as int32, and half floats as float.

#include <cmath>
#include <concepts>
#include <numbers>

#include "umiak/core/element.h"
#include "umiak/kernels/elementwise.h"

namespace umiak::element {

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

template <Number T>
T negate(T x) {
  return static_cast<T>(-wrapping(x));
}

template <Number T>
auto absolute(T x) {
  if constexpr (Integer<T>) {
    return x < 0 ? negate(x) : x;
  } else {
    return std::abs(x);
  }
}

template <Number T>
T sign(T x) {
  if constexpr (ComplexElement<T>) {
    return x == T{} ? x : x / std::abs(x);
  } else {
    return std::isnan(x) ? x : static_cast<T>(x > 0) - static_cast<T>(x < 0);
  }
}

/// Has the sign of `y`. An integer `y` of zero gives zero, and is for the kernel to report.
template <Real T>
T remainder(T x, T y) {
  T rest{};
  if constexpr (Integer<T>) {
    if (y != 0 && y != -1) rest = x % y;
  } else {
    rest = std::fmod(x, y);
    if (rest == 0) return std::copysign(T{0}, y);
  }
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/// The quotient that goes with `remainder`.
template <Real T>
T floor_divide(T x, T y) {
  if constexpr (Integer<T>) {
    if (y == 0) return 0;
    if (y == -1) return negate(x);
    return x / y - static_cast<T>(x % y != 0 && (x < 0) != (y < 0));
  } else {
    if (y == 0) return x / y;
    // Flooring x / y would be one too high where that quotient rounds up to an integer.
    const T rest = std::fmod(x, y);
    return std::nearbyint((x - rest) / y) - static_cast<T>(rest != 0 && (rest < 0) != (y < 0));
  }
}

/// A negative power of an integer is truncated, which leaves zero unless the base is 1 or -1.
template <Number T>
T power(T x, T y) {
  if constexpr (Integer<T>) {
    if (y < 0 && x != 1 && x != -1) return 0;
    auto result = wrapping(T{1});
    auto base = wrapping(x);
    for (auto bits = wrapping(y); bits != 0; bits >>= 1, base *= base) {
      if ((bits & 1) != 0) result *= base;
    }
    return static_cast<T>(result);
  } else {
    return y == T{} ? T{1} : std::pow(x, y);
  }
}

template <Inexact T>
T expm1(T x) {
  if constexpr (ComplexElement<T>) {
    const auto sine = std::sin(x.imag() / 2);
    return {std::expm1(x.real()) * std::cos(x.imag()) - 2 * sine * sine,
            std::exp(x.real()) * std::sin(x.imag())};
  } else {
    return std::expm1(x);
  }
}

template <Inexact T>
T log1p(T x) {
  if constexpr (ComplexElement<T>) {
    const T sum = T{1} + x;
    if (sum == T{1}) return x;
    return std::abs(x) < 0.5 ? std::log(sum) * (x / (sum - T{1})) : std::log(sum);
  } else {
    return std::log1p(x);
  }
}

template <Inexact T>
T log2(T x) {
  if constexpr (ComplexElement<T>) {
    return std::log(x) * std::numbers::log2e_v<typename T::value_type>;
  } else {
    return std::log2(x);
  }
}

template <Inexact T>
T sigmoid(T x) {
  if (std::real(x) >= 0) return T{1} / (T{1} + std::exp(-x));
  const T small = std::exp(x);
  return small / (T{1} + small);
}

template <Integer T>
constexpr bool is_shift(T count) {
  return wrapping(count) < 8 * sizeof(T);
}

template <auto kOp>
inline constexpr std::nullptr_t kFunction = nullptr;

#define UMIAK_DEFINE(op) \
  template <>            \
  inline constexpr auto kFunction<op>

// clang-format off
UMIAK_DEFINE(UnaryOp::Neg) = [](Number auto x) { return negate(x); };
UMIAK_DEFINE(UnaryOp::Abs) = [](Number auto x) { return absolute(x); };
UMIAK_DEFINE(UnaryOp::Sign) = [](Number auto x) { return sign(x); };
UMIAK_DEFINE(UnaryOp::Square) = []<Number T>(T x) { return T(wrapping(x) * wrapping(x)); };
UMIAK_DEFINE(UnaryOp::Sqrt) = [](Inexact auto x) { return std::sqrt(x); };
UMIAK_DEFINE(UnaryOp::Rsqrt) = []<Inexact T>(T x) { return T{1} / std::sqrt(x); };
UMIAK_DEFINE(UnaryOp::Reciprocal) = []<Inexact T>(T x) { return T{1} / x; };
UMIAK_DEFINE(UnaryOp::Exp) = [](Inexact auto x) { return std::exp(x); };
UMIAK_DEFINE(UnaryOp::Expm1) = [](Inexact auto x) { return element::expm1(x); };
UMIAK_DEFINE(UnaryOp::Log) = [](Inexact auto x) { return std::log(x); };
UMIAK_DEFINE(UnaryOp::Log2) = [](Inexact auto x) { return element::log2(x); };
UMIAK_DEFINE(UnaryOp::Log10) = [](Inexact auto x) { return std::log10(x); };
UMIAK_DEFINE(UnaryOp::Log1p) = [](Inexact auto x) { return element::log1p(x); };
UMIAK_DEFINE(UnaryOp::Sin) = [](Inexact auto x) { return std::sin(x); };
UMIAK_DEFINE(UnaryOp::Cos) = [](Inexact auto x) { return std::cos(x); };
UMIAK_DEFINE(UnaryOp::Tan) = [](Inexact auto x) { return std::tan(x); };
UMIAK_DEFINE(UnaryOp::Asin) = [](Inexact auto x) { return std::asin(x); };
UMIAK_DEFINE(UnaryOp::Acos) = [](Inexact auto x) { return std::acos(x); };
UMIAK_DEFINE(UnaryOp::Atan) = [](Inexact auto x) { return std::atan(x); };
UMIAK_DEFINE(UnaryOp::Sinh) = [](Inexact auto x) { return std::sinh(x); };
UMIAK_DEFINE(UnaryOp::Cosh) = [](Inexact auto x) { return std::cosh(x); };
UMIAK_DEFINE(UnaryOp::Tanh) = [](Inexact auto x) { return std::tanh(x); };
UMIAK_DEFINE(UnaryOp::Asinh) = [](Inexact auto x) { return std::asinh(x); };
UMIAK_DEFINE(UnaryOp::Acosh) = [](Inexact auto x) { return std::acosh(x); };
UMIAK_DEFINE(UnaryOp::Atanh) = [](Inexact auto x) { return std::atanh(x); };
UMIAK_DEFINE(UnaryOp::Erf) = [](Float auto x) { return std::erf(x); };
UMIAK_DEFINE(UnaryOp::Sigmoid) = [](Inexact auto x) { return sigmoid(x); };
UMIAK_DEFINE(UnaryOp::LogSigmoid) = []<Float T>(T x) {
  return std::min(x, T{0}) - std::log1p(std::exp(-std::abs(x)));
};
UMIAK_DEFINE(UnaryOp::Relu) = []<Real T>(T x) { return x <= 0 ? T{0} : x; };
UMIAK_DEFINE(UnaryOp::Floor) = [](Float auto x) { return std::floor(x); };
UMIAK_DEFINE(UnaryOp::Ceil) = [](Float auto x) { return std::ceil(x); };
UMIAK_DEFINE(UnaryOp::Round) = [](Float auto x) { return std::nearbyint(x); };
UMIAK_DEFINE(UnaryOp::Trunc) = [](Float auto x) { return std::trunc(x); };
UMIAK_DEFINE(UnaryOp::Conj) = [](ComplexElement auto x) { return std::conj(x); };
UMIAK_DEFINE(UnaryOp::Imag) = [](Inexact auto x) { return std::imag(x); };
UMIAK_DEFINE(UnaryOp::Angle) = [](Inexact auto x) { return std::atan2(std::imag(x), std::real(x)); };
UMIAK_DEFINE(UnaryOp::IsNan) = [](Inexact auto x) {
  return std::isnan(std::real(x)) || std::isnan(std::imag(x));
};
UMIAK_DEFINE(UnaryOp::IsInf) = [](Inexact auto x) {
  return std::isinf(std::real(x)) || std::isinf(std::imag(x));
};
UMIAK_DEFINE(UnaryOp::IsFinite) = [](Inexact auto x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
};
UMIAK_DEFINE(UnaryOp::LogicalNot) = [](Bool auto x) { return !x; };
UMIAK_DEFINE(UnaryOp::BitwiseNot) = [](Integer auto x) { return ~x; };

UMIAK_DEFINE(BinaryOp::Add) = []<Number T>(T x, T y) { return T(wrapping(x) + wrapping(y)); };
UMIAK_DEFINE(BinaryOp::Subtract) = []<Number T>(T x, T y) { return T(wrapping(x) - wrapping(y)); };
UMIAK_DEFINE(BinaryOp::Multiply) = []<Number T>(T x, T y) { return T(wrapping(x) * wrapping(y)); };
UMIAK_DEFINE(BinaryOp::Divide) = []<Inexact T>(T x, T y) { return x / y; };
UMIAK_DEFINE(BinaryOp::FloorDivide) = []<Real T>(T x, T y) { return floor_divide(x, y); };
UMIAK_DEFINE(BinaryOp::Remainder) = []<Real T>(T x, T y) { return element::remainder(x, y); };
UMIAK_DEFINE(BinaryOp::Pow) = []<Number T>(T x, T y) { return power(x, y); };
UMIAK_DEFINE(BinaryOp::Maximum) = []<Real T>(T x, T y) { return x > y || std::isnan(x) ? x : y; };
UMIAK_DEFINE(BinaryOp::Minimum) = []<Real T>(T x, T y) { return x < y || std::isnan(x) ? x : y; };
UMIAK_DEFINE(BinaryOp::Fmax) = []<Real T>(T x, T y) { return x > y || std::isnan(y) ? x : y; };
UMIAK_DEFINE(BinaryOp::Fmin) = []<Real T>(T x, T y) { return x < y || std::isnan(y) ? x : y; };
UMIAK_DEFINE(BinaryOp::Atan2) = []<Float T>(T x, T y) { return std::atan2(x, y); };
UMIAK_DEFINE(BinaryOp::Complex) = []<Float T>(T x, T y) { return std::complex(x, y); };
UMIAK_DEFINE(BinaryOp::Equal) = []<class T>(T x, T y) { return x == y; };
UMIAK_DEFINE(BinaryOp::NotEqual) = []<class T>(T x, T y) { return x != y; };
UMIAK_DEFINE(BinaryOp::Less) = []<Real T>(T x, T y) { return x < y; };
UMIAK_DEFINE(BinaryOp::LessEqual) = []<Real T>(T x, T y) { return x <= y; };
UMIAK_DEFINE(BinaryOp::Greater) = []<Real T>(T x, T y) { return x > y; };
UMIAK_DEFINE(BinaryOp::GreaterEqual) = []<Real T>(T x, T y) { return x >= y; };
UMIAK_DEFINE(BinaryOp::LogicalAnd) = []<Bool T>(T x, T y) { return x && y; };
UMIAK_DEFINE(BinaryOp::LogicalOr) = []<Bool T>(T x, T y) { return x || y; };
UMIAK_DEFINE(BinaryOp::LogicalXor) = []<Bool T>(T x, T y) { return x != y; };
UMIAK_DEFINE(BinaryOp::BitwiseAnd) = []<std::integral T>(T x, T y) { return T(x & y); };
UMIAK_DEFINE(BinaryOp::BitwiseOr) = []<std::integral T>(T x, T y) { return T(x | y); };
UMIAK_DEFINE(BinaryOp::BitwiseXor) = []<std::integral T>(T x, T y) { return T(x ^ y); };
// A count that is negative or too large shifts every bit out.
UMIAK_DEFINE(BinaryOp::ShiftLeft) = []<Integer T>(T x, T y) { return is_shift(y) ? x << y : T{0}; };
UMIAK_DEFINE(BinaryOp::ShiftRight) = []<Integer T>(T x, T y) {
  return x >> (is_shift(y) ? y : T{8 * sizeof(T) - 1});
};
// clang-format on

#undef UMIAK_DEFINE

}  // namespace umiak::element
