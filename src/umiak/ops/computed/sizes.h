#pragma once

// The ops of these names, for sizes and numbers that a program may compute.

#include "umiak/ops/computed/computable.h"
#include "umiak/ops/shape/pad.h"

namespace umiak::computed {

Tensor full(const Integers& shape, DType dtype, const Scalar& value);
Tensor empty(const Integers& shape, DType dtype);
Tensor full_like(const Tensor& x, const Number& value, std::optional<DType> dtype);
Tensor arange(const Number& start, const Number& end, const Number& step, DType dtype);
Tensor linspace(const Real& start, const Real& stop, const Integer& count, DType dtype);
Tensor eye(const Integer& rows, const Integer& columns, DType dtype);
Tensor tril(const Tensor& x, const Integer& diagonal);
Tensor triu(const Tensor& x, const Integer& diagonal);

Tensor uniform(const Integers& shape, DType dtype, const Real& low, const Real& high, int64_t seed);
Tensor normal(const Integers& shape, DType dtype, double mean, double std);
Tensor randint(const Integers& shape, DType dtype, const Integer& low, const Integer& high);
Tensor randperm(const Integer& count, DType dtype);
Tensor multinomial(const Tensor& weights, const Integer& count, bool replacement);

/// A 0 copies the size of that axis.
Tensor reshape(const Tensor& x, const Integers& shape);
Tensor view(const Tensor& x, const Integers& shape);
Tensor expand(const Tensor& x, const Integers& shape);
Tensor tile(const Tensor& x, const Integers& repeats);
/// Into `count` equal parts if there are no `sizes`.
Tensors split(const Tensor& x, int64_t count, const Lengths& sizes, const Integer& axis);
Tensor roll(const Tensor& x, const Integers& shifts, const Dims& axes);
Tensor pad(const Tensor& x, const Integers& before, const Integers& after, PadMode mode,
           const Number& value);

Tensors topk(const Tensor& x, const Integer& k, int64_t axis, bool largest);
Tensor one_hot(const Tensor& labels, const Integer& classes);
Tensor bincount(const Tensor& x, const Tensor& weights, const Integer& min_length);

}  // namespace umiak::computed
