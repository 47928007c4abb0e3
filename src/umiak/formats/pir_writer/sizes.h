#pragma once

// Sizes and numbers as PIR operands: constants where they are known, and computed where not.

#include "umiak/formats/pir_writer/rules.h"
#include "umiak/ops/indexing/index.h"

namespace umiak::pir_writer {

/// A tensor in which every element is `value`.
Tensor constant(const Spec& spec, const Scalar& value);

/// The number as a tensor of rank 0.
Tensor scalar(const Operand& number, DType dtype);

/// The number as a vector of one, which is how an op takes what used to be its attribute.
Tensor argument(const Operand& number, DType dtype = DType::Int32);

/// The integers as a vector of int64.
Tensor vector_of(const Numbers& integers);
Tensor vector_of(const Dims& integers);

Operand size_of(const Tensor& x, int axis);
Numbers sizes_of(const Tensor& x);
Bound bound_of(const Operand& integer);

Tensor reshape_to(const Tensor& x, const Numbers& sizes);
Tensor expand_to(const Tensor& x, const Numbers& sizes);

/// 0, 1 and so on, up to but without `end`.
Tensor count_to(const Operand& end);

/// The tensors in the one shape to which they broadcast, for ops that do not see to that.
Tensors broadcast(TensorList tensors);

/// The spec that describes both.
Spec either(Spec a, const Spec& b);

/// The axes [first, last).
Dims axes_from(int first, int last);

}  // namespace umiak::pir_writer
