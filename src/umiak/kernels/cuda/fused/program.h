#pragma once

#include <optional>
#include <string>
#include <vector>

#include "umiak/kernels/cuda/fused/terms.h"

namespace umiak::cuda::fused {

/// One call of a function of terms.h.
struct Term {
  enum class Kind : uint8_t {
    Number,
    Load,
    Lookup,
    Cast,
    Unary,
    Binary,
    Where,
    Curve,
    CurveSlope,
    Store,
  };

  Kind kind;
  DType dtype;
  /// The positions of earlier terms.
  std::array<uint8_t, 3> operands{};
  /// A UnaryOp, a BinaryOp or a curve's form.
  uint8_t op = 0;
  Access access;

  friend auto operator<=>(const Term&, const Term&) = default;
};

/// The sum of a program's last term.
struct Total {
  /// What it is stored as, and where.
  DType dtype;
  Access access;
  /// Whether the elements of a pack belong to different results.
  bool is_across;

  friend auto operator<=>(const Total&, const Total&) = default;
};

/// A fused kernel, without what its Arguments say.
struct Program {
  /// The elements in a pack.
  int width;
  std::vector<Term> terms;
  std::optional<Total> total;

  friend auto operator<=>(const Program&, const Program&) = default;
};

/// C++ that includes terms.h, and defines the kernel's body.
std::string source_of(const Program& program);

}  // namespace umiak::cuda::fused
