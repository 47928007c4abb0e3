#pragma once

// Elements by their place in the order of `sort`, and places by their elements.

#include "umiak/ops/reduction/sorting.h"

namespace umiak {

/// The `k`th smallest element along `axis`, counted from 1.
Ranked kthvalue(const Tensor& x, int64_t k, int64_t axis, bool keepdim);

/// For each of `values`, how many elements of `sorted` are less, or if `right` not greater.
/// `sorted` is a vector, or has a line on its last axis for each line of `values`.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right);

}  // namespace umiak
