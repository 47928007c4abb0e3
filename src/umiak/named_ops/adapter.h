#pragma once

// What the operators share.

#include "umiak/graph/operator_context.h"
#include "umiak/graph/rehearsal.h"
#include "umiak/named_ops/families.h"
#include "umiak/ops/image/sliding.h"

namespace umiak::operators {

/// What a function sees.
using Op = const OperatorContext&;

/// `reshape` to sizes that a rehearsal may not know.
Tensor reshaped(const Tensor& x, const Shape& shape);

/// In a rehearsal, a result like `x` with an unknown number of rows.
Tensor some_rows_of(const Tensor& x, size_t lod_level);

/// Where an operator finds a list of integers: in the vector in one slot, or else in the tensors of
/// one element in another, or else in an attribute. A slot that it lacks is empty.
struct Sizes {
  std::string_view attribute;
  std::string_view vector;
  std::string_view elements;

  bool is_computed(Op op) const { return op.has_input(vector) || op.has_input(elements); }

  /// In a rehearsal, those that are computed are kUnknown.
  std::vector<int64_t> of(Op op) const;
};

/// The number in a slot, or else that in an attribute. In a rehearsal, the first is `unknown`.
double real_in(Op op, std::string_view slot, std::string_view attribute, double fallback,
               double unknown);
int64_t integer_in(Op op, std::string_view slot, std::string_view attribute, int64_t fallback);

/// The integer or real number that a text states.
Scalar parse_number(Op op, const std::string& text);

/// The elements in the attribute `values`, or in that of Paddle 1 and 2 for their dtype.
std::vector<Scalar> listed_values(Op op);
Tensor tensor_of(Op op, const Spec& spec, const std::vector<Scalar>& values);

/// The position of an attribute's text among `choices`, of which the first is the default.
size_t choice(Op op, std::string_view attribute, const Names& choices);

template <class Enum>
Enum choice(Op op, std::string_view attribute, const Names& choices) {
  return static_cast<Enum>(choice(op, attribute, choices));
}

/// Whether an attribute names a layout such as "NHWC".
bool has_channels_last(Op op, std::string_view attribute);

/// A tensor of rank 0 under the shape [1], which Paddle 1.x gives to one number.
Tensor one_or_more(const Tensor& x);

/// The same, unless the attribute `allows_rank_0` is set.
Tensor one_or_more(Op op, const Tensor& x);

/// From the attributes that convolution and pooling share.
Windows windows_of(Op op, int rank);

}  // namespace umiak::operators
