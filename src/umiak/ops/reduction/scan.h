#pragma once

// Scans along `axis`, or of the flattened tensor. reduction.h declares `cumsum` and `cumprod`.

#include "umiak/ops/reduction/sorting.h"

namespace umiak {

/// The product of the elements before each one, or after it.
Tensor exclusive_cumprod(const Tensor& x, int axis, bool reverse);

/// The running extreme, and where it was last met. A NaN wins over every number.
Ranked cummax(const Tensor& x, std::optional<int64_t> axis = {}, DType index_dtype = DType::Int64);
Ranked cummin(const Tensor& x, std::optional<int64_t> axis = {}, DType index_dtype = DType::Int64);

/// `log(cumsum(exp(x)))`, without overflow.
Tensor logcumsumexp(const Tensor& x, std::optional<int64_t> axis = {});

}  // namespace umiak
