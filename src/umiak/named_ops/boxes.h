#pragma once

// What the operators of detectors share. A box is its left, top, right and bottom.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/sequence/ragged.h"

namespace umiak::operators {

/// The elements in row-major order, on the host.
std::vector<double> read_reals(const Tensor& x);

/// The way back, to the default place. One size may be -1.
Tensor real_tensor(std::span<const double> values, const Shape& shape, DType dtype);

/// As int32, in which these operators give counts and positions.
Tensor int32_vector(const Positions& values);

/// Where the boxes of each image begin and end among the rows of `boxes`: from their numbers in the
/// slot RoisNum, or else from the LoD. With neither, they are all of one image.
Positions boxes_by_image(Op op, const Tensor& boxes);

/// Boxes moved and scaled by `deltas`: the centre by a share of the size, and the size by a
/// logarithm. `edge` is 1 if a box includes its last pixel.
Tensor move_boxes(const Tensor& boxes, const Tensor& deltas, double edge);

}  // namespace umiak::operators
