#pragma once

#include <cstdint>

namespace umiak::cpu {

/// One product, or a part of one: `a` is [m, k], `b` is [k, n], and each has a stride for both
/// axes.
template <class T>
struct Tile {
  const T* a;
  const T* b;
  T* out;
  int64_t m, n, k;
  int64_t a_row, a_column, b_row, b_column, out_row;
  /// Whether the product is added to what `out` holds.
  bool accumulate;
};

/// Multiplies operands of any strides, with no size zero, through blocks that fit the caches. Each
/// element has the same bits however many threads share the work.
void multiply_blocked(const Tile<float>& product);
void multiply_blocked(const Tile<double>& product);

}  // namespace umiak::cpu
