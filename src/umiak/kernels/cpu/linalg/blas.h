#pragma once

// The door to the libraries' matrix products: oneDNN for float32, and OpenBLAS for the rest.

#include <cstddef>
#include <cstdint>

#include "umiak/core/dtype.h"

namespace umiak::cpu {

/// A matrix whose rows, or whose columns if it is `transposed`, are adjacent elements that start
/// `leading` elements apart.
struct BlasMatrix {
  const std::byte* data;
  int64_t leading;
  bool transposed;
};

struct Gemm {
  DType dtype;
  int64_t m;
  int64_t n;
  int64_t k;
  BlasMatrix a;
  BlasMatrix b;
  /// Row-major and contiguous.
  std::byte* out;
  /// Whether the product is added to what `out` holds.
  bool accumulate;
};

/// Multiplies [m, k] by [k, n], with no size zero, on up to `thread_count()` threads. The dtype is
/// float32, float64 or complex.
void gemm(const Gemm& product);

}  // namespace umiak::cpu
