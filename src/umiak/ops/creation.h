#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// A tensor of which every element is `value`.
Tensor full(const Spec& spec, const Scalar& value);
Tensor zeros(const Spec& spec);
Tensor ones(const Spec& spec);

/// These read only the shape of `x`, which a program may learn as it runs.
Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});

/// `start`, `start + step` and so on, up to but without `end`.
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, DType dtype);

/// A copy of `x` in new, contiguous memory, through which gradients flow.
Tensor clone(const Tensor& x);

/// `x` itself if it is contiguous, and otherwise a clone.
Tensor contiguous(const Tensor& x);

}  // namespace umiak
