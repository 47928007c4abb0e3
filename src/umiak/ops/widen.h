#pragma once

// For ops whose kernels take float32 and float64 only.

#include "umiak/ops/elementwise/elementwise.h"

namespace umiak {

inline void check_floating(const Check& check, const Tensor& x) {
  check.type(is_floating(x.dtype()), "needs a floating dtype, got ", x.dtype());
}

/// `x` in the dtype in which it is computed. Throws unless it is floating.
inline Tensor widen(const Check& check, const Tensor& x) {
  check_floating(check, x);
  return cast(x, compute_dtype(x.dtype()));
}

/// The same for a kernel that on a GPU reads and writes 16 bits itself.
inline Tensor widen_on_cpu(const Check& check, const Tensor& x) {
  check_floating(check, x);
  return !x.is_symbol() && x.place().is_gpu() ? x : widen(check, x);
}

inline void check_same_dtype(const Check& check, const Tensor& x, const Tensor& y) {
  check.value(x.dtype() == y.dtype(), "needs one dtype, got ", x.dtype(), " and ", y.dtype());
}

}  // namespace umiak
