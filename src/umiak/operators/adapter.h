#pragma once

// What the operators share.

#include "umiak/graph/operator_context.h"
#include "umiak/graph/rehearsal.h"
#include "umiak/operators/families.h"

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

/// The position of an attribute's text among `choices`, of which the first is the default.
size_t choice(Op op, std::string_view attribute, const Names& choices);

template <class Enum>
Enum choice(Op op, std::string_view attribute, const Names& choices) {
  return static_cast<Enum>(choice(op, attribute, choices));
}

/// Whether an attribute names a layout such as "NHWC".
bool has_channels_last(Op op, std::string_view attribute);

/// A tensor of rank 0 under the shape [1], which these operators give to one number.
Tensor one_or_more(const Tensor& x);

}  // namespace umiak::operators
