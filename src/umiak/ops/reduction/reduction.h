#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

// An empty list of axes means all of them.

/// In `dtype` if there is one. Otherwise bool and int32 give int64, and the rest keep their dtype.
Tensor sum(const Tensor& x, const Dims& axes = {}, bool keepdim = false,
           std::optional<DType> dtype = {});

/// That of integers has the default floating dtype.
Tensor mean(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// The same, but that of integers is truncated, as Paddle's operators have it.
Tensor mean_in_own_dtype(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

Tensor prod(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// NaN if any element is. Ties share the gradient evenly.
Tensor max(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor min(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// The first position of the extreme, or of a NaN. Without an axis, it is a row-major position.
Tensor argmax(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
              DType dtype = DType::Int64);
Tensor argmin(const Tensor& x, std::optional<int64_t> axis = {}, bool keepdim = false,
              DType dtype = DType::Int64);

Tensor all(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor any(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor count_nonzero(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// Whether the two have the same shape and equal elements.
Tensor equal_all(const Tensor& x, const Tensor& y);

/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// The sum of squared deviations from the mean, over their number less `correction`.
Tensor variance(const Tensor& x, const Dims& axes = {}, bool keepdim = false,
                double correction = 1);
Tensor standard_deviation(const Tensor& x, const Dims& axes = {}, bool keepdim = false,
                          double correction = 1);

/// Running sums along `axis`, or of the flattened tensor. Without `dtype`, integers give int64.
Tensor cumsum(const Tensor& x, std::optional<int64_t> axis = {}, std::optional<DType> dtype = {});

/// Running products along `axis`, or of the flattened tensor.
Tensor cumprod(const Tensor& x, std::optional<int64_t> axis = {});

/// The adjoint of broadcasting: `x` summed down to `shape`, which must broadcast to x's shape.
Tensor sum_to_shape(const Tensor& x, const Shape& shape);

}  // namespace umiak
