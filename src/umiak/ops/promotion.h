#pragma once

// Paddle's type promotion.

#include "umiak/ops/operand.h"

namespace umiak {

/// The kinds of number, each of which holds those before it.
enum class Kind : uint8_t { Bool, Integer, Floating, Complex };

constexpr Kind kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? Kind::Complex : Kind::Floating;
  return dtype == DType::Bool ? Kind::Bool : Kind::Integer;
}

/// The kinds from `lowest` to `highest`: those that an op accepts.
struct Kinds {
  Kind lowest = Kind::Bool;
  Kind highest = Kind::Complex;

  void require(const Check& check, DType dtype) const {
    check.type(kind_of(dtype) >= lowest && kind_of(dtype) <= highest, "is not defined for ", dtype);
  }
};

/// The complex dtype whose parts hold `dtype`.
constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

/// The dtype in which a function such as division or exp treats `dtype`: float32 for integers.
constexpr DType inexact_dtype(DType dtype) { return is_inexact(dtype) ? dtype : DType::Float32; }

/// The narrowest dtype of the higher kind that holds both; an integer never widens a float.
DType promote_types(DType a, DType b);

/// The dtype in which two operands meet. A number yields to a tensor, and a tensor of rank 0 to one
/// with axes, unless it is of a higher kind.
DType result_type(const Operand& x, const Operand& y);

}  // namespace umiak
