#pragma once

// What gathers and scatters share: the checks and shape rule of index tensors.

#include <string_view>

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/indexing.h"

namespace umiak {

/// How index tensors address another tensor: they broadcast together, and each names positions on
/// one axis, from `axis` on. In the values that are read or written, their shape stands for those
/// axes.
struct Addressing {
  /// The op that errors name. A literal.
  std::string_view op;
  int axis = 0;
  /// What an index out of range raises.
  ErrorKind error = ErrorKind::Index;
  /// Whether a negative index counts from the end.
  bool wraps = true;
  /// The axis, where the indices are those of `along_axis`.
  std::optional<int> along = {};
  UMIAK_FIELDS(op, axis, error, wraps, along)
};

void check_index_dtype(const Check& check, const Tensor& index);

/// Checks the indices, and returns the shape of what they select from a tensor of `shape`.
Shape selected_shape(const Addressing& how, const Shape& shape, TensorList indices);

/// Views of checked indices, all of one shape.
std::vector<Array> broadcast_indices(std::vector<Array> indices);

inline Selector selector(const Addressing& how, std::span<const Array> indices) {
  return {how.op, how.axis, indices, how.wraps, how.error, how.along};
}

/// An index of shape [], [n] or [n, 1], without that last axis.
Tensor index_vector(const Check& check, const Tensor& index);

/// The same, with rank 1 always.
Tensor id_vector(const Check& check, const Tensor& index);

/// One index tensor for each coordinate along the last axis of `index`.
Tensors coordinates(const Check& check, const Tensor& index, int rank);

/// Indices of shape `shape` for every axis: `index` on `axis`, and each position's own elsewhere.
Tensors along_axis(const Tensor& index, int axis, const Shape& shape);

/// The shape of what an index of x's rank selects along `axis`, by `take_along_axis`'s rules.
Shape along_axis_shape(const Check& check, const Shape& x, const Tensor& index, int axis,
                       bool broadcast);

}  // namespace umiak
