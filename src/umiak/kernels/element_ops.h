#pragma once

#include <cstdint>

namespace umiak {

// What each of these does to an element is in element_functions.h.

// clang-format off
enum class UnaryOp : uint8_t {
  Neg, Abs, Sign, Square, Sqrt, Rsqrt, Reciprocal,
  Exp, Expm1, Log, Log2, Log10, Log1p,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Erf, Erfinv, Lgamma, Digamma, Sigmoid, LogSigmoid, Relu,
  Floor, Ceil, Round, Trunc,
  Conj, Imag, Angle,
  IsNan, IsInf, IsFinite, LogicalNot, BitwiseNot,
  Count
};

enum class BinaryOp : uint8_t {
  Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Polygamma, Pow,
  Maximum, Minimum, Fmax, Fmin, Heaviside, ReluGrad, Atan2, Complex,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  LogicalAnd, LogicalOr, LogicalXor,
  BitwiseAnd, BitwiseOr, BitwiseXor, ShiftLeft, ShiftRight,
  Count
};
// clang-format on

}  // namespace umiak
