#pragma once

#include "umiak/dispatch/recorder.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Returns `axis` in [0, rank). As in Paddle, a tensor of rank 0 answers to axes 0 and -1.
inline int line_axis(const Check& check, int64_t axis, int rank) {
  return check.axis(axis, std::max(rank, 1));
}

/// The axes that a reduction takes away, and the shapes that follow from them.
struct ReducedAxes {
  /// An empty list means every axis.
  ReducedAxes(const Check& check, const Dims& given, int rank, bool keepdim);

  /// In range, distinct and rising.
  Dims axes;
  bool keepdim;
  UMIAK_FIELDS(axes, keepdim)

  Shape result(const Shape& input) const;

  /// The number of elements that go into each result, or kUnknown.
  int64_t count(const Shape& input) const;

  /// A result, or its gradient, in a shape that broadcasts to the input.
  Tensor aligned(const Tensor& result) const;
};

}  // namespace umiak
