#pragma once

#include "umiak/kernels/elementwise.h"
#include "umiak/ops/operand.h"

namespace umiak {

/// `x` in another dtype; `x` itself if it has that dtype.
Tensor cast(const Tensor& x, DType dtype);

/// `op` of each element. A function with real values turns integers into float32.
Tensor unary(UnaryOp op, const Tensor& x);

/// `op` of each pair of elements, after broadcasting and type promotion.
Tensor binary(BinaryOp op, const Operand& x, const Operand& y);

/// The name that Paddle gives the op.
std::string_view name_of(UnaryOp op);
std::string_view name_of(BinaryOp op);

inline Tensor neg(const Tensor& x) { return unary(UnaryOp::Neg, x); }
inline Tensor abs(const Tensor& x) { return unary(UnaryOp::Abs, x); }
inline Tensor sign(const Tensor& x) { return unary(UnaryOp::Sign, x); }
inline Tensor square(const Tensor& x) { return unary(UnaryOp::Square, x); }
inline Tensor sqrt(const Tensor& x) { return unary(UnaryOp::Sqrt, x); }
inline Tensor rsqrt(const Tensor& x) { return unary(UnaryOp::Rsqrt, x); }
inline Tensor reciprocal(const Tensor& x) { return unary(UnaryOp::Reciprocal, x); }
inline Tensor exp(const Tensor& x) { return unary(UnaryOp::Exp, x); }
inline Tensor expm1(const Tensor& x) { return unary(UnaryOp::Expm1, x); }
inline Tensor log(const Tensor& x) { return unary(UnaryOp::Log, x); }
inline Tensor log2(const Tensor& x) { return unary(UnaryOp::Log2, x); }
inline Tensor log10(const Tensor& x) { return unary(UnaryOp::Log10, x); }
inline Tensor log1p(const Tensor& x) { return unary(UnaryOp::Log1p, x); }
inline Tensor sin(const Tensor& x) { return unary(UnaryOp::Sin, x); }
inline Tensor cos(const Tensor& x) { return unary(UnaryOp::Cos, x); }
inline Tensor tan(const Tensor& x) { return unary(UnaryOp::Tan, x); }
inline Tensor asin(const Tensor& x) { return unary(UnaryOp::Asin, x); }
inline Tensor acos(const Tensor& x) { return unary(UnaryOp::Acos, x); }
inline Tensor atan(const Tensor& x) { return unary(UnaryOp::Atan, x); }
inline Tensor sinh(const Tensor& x) { return unary(UnaryOp::Sinh, x); }
inline Tensor cosh(const Tensor& x) { return unary(UnaryOp::Cosh, x); }
inline Tensor tanh(const Tensor& x) { return unary(UnaryOp::Tanh, x); }
inline Tensor asinh(const Tensor& x) { return unary(UnaryOp::Asinh, x); }
inline Tensor acosh(const Tensor& x) { return unary(UnaryOp::Acosh, x); }
inline Tensor atanh(const Tensor& x) { return unary(UnaryOp::Atanh, x); }
inline Tensor erf(const Tensor& x) { return unary(UnaryOp::Erf, x); }
inline Tensor erfinv(const Tensor& x) { return unary(UnaryOp::Erfinv, x); }
inline Tensor lgamma(const Tensor& x) { return unary(UnaryOp::Lgamma, x); }
inline Tensor digamma(const Tensor& x) { return unary(UnaryOp::Digamma, x); }
inline Tensor sigmoid(const Tensor& x) { return unary(UnaryOp::Sigmoid, x); }
inline Tensor log_sigmoid(const Tensor& x) { return unary(UnaryOp::LogSigmoid, x); }
inline Tensor relu(const Tensor& x) { return unary(UnaryOp::Relu, x); }
inline Tensor floor(const Tensor& x) { return unary(UnaryOp::Floor, x); }
inline Tensor ceil(const Tensor& x) { return unary(UnaryOp::Ceil, x); }
inline Tensor trunc(const Tensor& x) { return unary(UnaryOp::Trunc, x); }
inline Tensor conj(const Tensor& x) { return unary(UnaryOp::Conj, x); }
inline Tensor imag(const Tensor& x) { return unary(UnaryOp::Imag, x); }
inline Tensor angle(const Tensor& x) { return unary(UnaryOp::Angle, x); }
inline Tensor isnan(const Tensor& x) { return unary(UnaryOp::IsNan, x); }
inline Tensor isinf(const Tensor& x) { return unary(UnaryOp::IsInf, x); }
inline Tensor isfinite(const Tensor& x) { return unary(UnaryOp::IsFinite, x); }
inline Tensor logical_not(const Tensor& x) { return unary(UnaryOp::LogicalNot, x); }
inline Tensor bitwise_not(const Tensor& x) { return unary(UnaryOp::BitwiseNot, x); }

inline Tensor add(const Operand& x, const Operand& y) { return binary(BinaryOp::Add, x, y); }
inline Tensor subtract(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Subtract, x, y);
}
inline Tensor multiply(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Multiply, x, y);
}
inline Tensor divide(const Operand& x, const Operand& y) { return binary(BinaryOp::Divide, x, y); }
inline Tensor floor_divide(const Operand& x, const Operand& y) {
  return binary(BinaryOp::FloorDivide, x, y);
}
inline Tensor remainder(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Remainder, x, y);
}
inline Tensor pow(const Operand& x, const Operand& y) { return binary(BinaryOp::Pow, x, y); }
inline Tensor maximum(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Maximum, x, y);
}
inline Tensor minimum(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Minimum, x, y);
}
inline Tensor fmax(const Operand& x, const Operand& y) { return binary(BinaryOp::Fmax, x, y); }
inline Tensor fmin(const Operand& x, const Operand& y) { return binary(BinaryOp::Fmin, x, y); }
inline Tensor heaviside(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Heaviside, x, y);
}
inline Tensor atan2(const Operand& x, const Operand& y) { return binary(BinaryOp::Atan2, x, y); }
inline Tensor equal(const Operand& x, const Operand& y) { return binary(BinaryOp::Equal, x, y); }
inline Tensor not_equal(const Operand& x, const Operand& y) {
  return binary(BinaryOp::NotEqual, x, y);
}
inline Tensor less_than(const Operand& x, const Operand& y) { return binary(BinaryOp::Less, x, y); }
inline Tensor less_equal(const Operand& x, const Operand& y) {
  return binary(BinaryOp::LessEqual, x, y);
}
inline Tensor greater_than(const Operand& x, const Operand& y) {
  return binary(BinaryOp::Greater, x, y);
}
inline Tensor greater_equal(const Operand& x, const Operand& y) {
  return binary(BinaryOp::GreaterEqual, x, y);
}
inline Tensor logical_and(const Operand& x, const Operand& y) {
  return binary(BinaryOp::LogicalAnd, x, y);
}
inline Tensor logical_or(const Operand& x, const Operand& y) {
  return binary(BinaryOp::LogicalOr, x, y);
}
inline Tensor logical_xor(const Operand& x, const Operand& y) {
  return binary(BinaryOp::LogicalXor, x, y);
}
inline Tensor bitwise_and(const Operand& x, const Operand& y) {
  return binary(BinaryOp::BitwiseAnd, x, y);
}
inline Tensor bitwise_or(const Operand& x, const Operand& y) {
  return binary(BinaryOp::BitwiseOr, x, y);
}
inline Tensor bitwise_xor(const Operand& x, const Operand& y) {
  return binary(BinaryOp::BitwiseXor, x, y);
}

/// `x / y` rounded towards zero, exactly for integers.
Tensor trunc_divide(const Operand& x, const Operand& y);

/// `x >> y` with zeros, and not the sign, shifted in.
Tensor shift_in_zeros(const Operand& x, const Operand& y);

/// The derivative of `digamma` of that order.
Tensor polygamma(const Tensor& x, int64_t order);

/// The real parts; `x` itself if it is not complex.
Tensor real(const Tensor& x);

/// `x` less its integer part.
Tensor frac(const Tensor& x);

/// `x` rounded to `decimals` places, ties to even.
Tensor round(const Tensor& x, int64_t decimals = 0);

/// `x` where the condition holds and `y` elsewhere. All three broadcast.
Tensor where(const Tensor& condition, const Operand& x, const Operand& y);

/// `x` held between the bounds that are given.
Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max);

/// `x * factor + bias`, or `(x + bias) * factor`, in x's dtype.
Tensor scale(const Tensor& x, const Operand& factor, const Scalar& bias = 0,
             bool bias_after_scale = true);

/// The point that lies `weight` of the way from `x` to `y`.
Tensor lerp(const Tensor& x, const Tensor& y, const Operand& weight);

/// The sum of tensors of one shape.
Tensor add_n(TensorList terms);

/// Whether `|x - y| <= atol + rtol * |y|`. An infinity is close only to itself.
Tensor isclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan);

/// Adds `x` to the contiguous `total`, of the same shape and dtype, and records nothing.
void accumulate(const Tensor& total, const Tensor& x);

/// The same for a view of any strides.
void accumulate_part(const Array& part, const Tensor& x);

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator+(const Operand& x, const Operand& y) { return add(x, y); }
inline Tensor operator-(const Operand& x, const Operand& y) { return subtract(x, y); }
inline Tensor operator*(const Operand& x, const Operand& y) { return multiply(x, y); }
inline Tensor operator/(const Operand& x, const Operand& y) { return divide(x, y); }

}  // namespace umiak
