#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Returns the spec that a new tensor was asked to have. Throws if a size is negative.
const Spec& require_sizes(const Check& check, const Spec& spec);

/// A tensor of which every element is `value`.
Tensor full(const Spec& spec, const Scalar& value);
Tensor zeros(const Spec& spec);
Tensor ones(const Spec& spec);

/// A tensor whose elements are not set.
Tensor empty(const Spec& spec);

/// These read only the shape of `x`, which a program may learn as it runs.
Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});

/// `start`, `start + step` and so on, up to but without `end`.
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, DType dtype);

/// `count` evenly spaced values, of which the first is `start` and the last `stop`.
Tensor linspace(double start, double stop, int64_t count, DType dtype);

/// A matrix of zeros with ones on its diagonal.
Tensor eye(int64_t rows, int64_t columns, DType dtype);

/// Each matrix of `x` with zeros above, or below, the diagonal that lies `diagonal` columns to the
/// right of the main one.
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);

/// A diagonal of a matrix, or for a vector the square matrix of `padding` that has it as one.
Tensor diag(const Tensor& x, int64_t offset = 0, const Scalar& padding = 0);

/// For each vector, a grid with an axis for every vector, along its own of which it runs.
Tensors meshgrid(TensorList vectors);

}  // namespace umiak
