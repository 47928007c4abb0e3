#pragma once

#include "umiak/core/scalar.h"
#include "umiak/kernels/element_ops.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

/// Whether it takes far longer than an addition.
constexpr bool is_costly(UnaryOp op) { return op >= UnaryOp::Exp && op <= UnaryOp::LogSigmoid; }
constexpr bool is_costly(BinaryOp op) {
  return (op >= BinaryOp::FloorDivide && op <= BinaryOp::Pow) || op == BinaryOp::Atan2;
}

/// The rarely used functions of one element or two. special.h lists them.
enum class Special : uint8_t;

/// An array, which it borrows, or a number that stands for every element.
struct ArrayOrNumber {
  ArrayOrNumber(const Array& elements) : array(&elements) {}
  ArrayOrNumber(const Scalar& value) : number(value) {}

  const Array* array = nullptr;
  Scalar number;
};

/// Inputs may have any dtype, and broadcast to `out`. The arithmetic is that of `dtype` or wider,
/// and its result is converted to out's dtype.
struct ElementwiseKernels {
  Kernel<void(UnaryOp op, DType dtype, const Array& x, const Array& out)> unary{"unary"};

  /// `out` may be `x` itself. An integer division by zero throws.
  Kernel<void(BinaryOp op, DType dtype, const ArrayOrNumber& x, const ArrayOrNumber& y,
              const Array& out)>
      binary{"binary"};

  /// All three are contiguous, and have one shape and dtype. A function of `x` alone ignores `y`.
  Kernel<void(Special function, const Array& x, const Array& y, const Array& out)> special{
      "special"};

  Kernel<void(const Array& condition, const ArrayOrNumber& x, const ArrayOrNumber& y,
              const Array& out)>
      where{"where"};

  /// Element i is `start + i * step`, in int64 if both are integers and otherwise in float64.
  Kernel<void(const Scalar& start, const Scalar& step, const Array& out)> progression{"arange"};
};

}  // namespace umiak
