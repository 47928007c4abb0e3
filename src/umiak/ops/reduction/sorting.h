#pragma once

// In every order here NaN is highest, and equal elements keep the order of their positions.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Elements in order along an axis, and the int64 positions that they had on it.
struct Ranked {
  Tensor values;
  Tensor indices;
};

Ranked sort(const Tensor& x, int64_t axis = -1, bool descending = false);

/// The `k` largest or smallest elements along `axis`, the most extreme first.
Ranked topk(const Tensor& x, int64_t k, int64_t axis = -1, bool largest = true);

struct Unique {
  /// In rising order. A NaN equals nothing, so each one stays.
  Tensor values;
  /// Where each value first occurs.
  Tensor index;
  /// Which value each element or slice is.
  Tensor inverse;
  Tensor counts;
};

/// The distinct elements of `x`, or its distinct slices along `axis`.
Unique unique(const Tensor& x, std::optional<int64_t> axis = {}, DType index_dtype = DType::Int64);

}  // namespace umiak
