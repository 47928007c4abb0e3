#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

// An empty list of axes means all of them.

Tensor sum(const Tensor& x, const Dims& axes = {}, bool keepdim = false,
           std::optional<DType> dtype = {});
Tensor mean(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor max(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor min(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor all(const Tensor& x, const Dims& axes = {}, bool keepdim = false);
Tensor any(const Tensor& x, const Dims& axes = {}, bool keepdim = false);

/// The adjoint of broadcasting: `x` summed down to `shape`, which must broadcast to x's shape.
Tensor sum_to_shape(const Tensor& x, const Shape& shape);

}  // namespace umiak
