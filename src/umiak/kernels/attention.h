#pragma once

// Attention that never writes out its scores. A GPU's kernels are in gpu_kernels.h.

#include <limits>

#include "umiak/core/array.h"
#include "umiak/core/generator.h"

namespace umiak {

struct FusedAttention {
  /// The score of a key that a mask hides. Being finite, it has a query that sees no key weigh them
  /// all alike, where a NaN would spread from the padding to every position of the next layer.
  static constexpr double kHidden = std::numeric_limits<float>::lowest();

  double scale = 1;
  bool causal = false;
  double dropout = 0;
  RandomStream stream;
};

/// The first three, and `out`, are [batch, positions, heads, width].
struct AttentionArrays {
  Array query;
  Array key;
  Array value;
  /// If it has data, it is added to the scores. On a GPU it is [batch or 1, heads or 1, queries,
  /// keys]. On the CPU any of those may be 1, and one of bools says which keys are seen.
  Array bias;
  Array out;
  /// [batch, heads, queries, terms]: the logarithm of each softmax's denominator. A GPU has one
  /// float32 term. The CPU keeps the largest score apart, since a mask's -1e9 would swallow the
  /// rest.
  Array log_sums;
};

struct AttentionGrads {
  Array query;
  Array key;
  Array value;
  /// Only on the CPU, and only if it has data: of the bias's shape and the query's dtype.
  Array bias;
};

namespace cpu {

// For float32 and float64, with no size zero. Dropout chooses as `drop` does among all the weights.

void attend(const FusedAttention& how, const AttentionArrays& arrays);

/// Given the arrays as `attend` left them, and the gradient of `out`.
void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                 const AttentionGrads& out);

}  // namespace cpu
}  // namespace umiak
