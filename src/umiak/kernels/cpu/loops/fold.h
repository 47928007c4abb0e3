#pragma once

// Cuts a reduction over any axes of any view into panels that SIMD code can fold.

#include "umiak/core/array.h"

namespace umiak::cpu {

/// `count` results, each of `length` elements. Steps and strides count elements.
struct Panel {
  /// If set, result i folds `x[i * stride + j]` into `out[i * out_step]`. Otherwise it folds
  /// `x[j * stride + i]` into `out[i]`.
  bool rows;
  const std::byte* x;
  std::byte* out;
  int64_t count;
  int64_t length;
  int64_t stride;
  int64_t out_step;
  double parameter;
};

using PanelFold = void (*)(const Panel&);

struct Folding {
  /// Folds elements of the input into partial results of the output's dtype.
  PanelFold elements;
  /// Folds partial results.
  PanelFold partials;
  double parameter = 0;
};

/// Folds `axes` of `x` into the contiguous `out`, in a tree whose form follows from the layout of
/// `x` alone: the thread count changes no bit, and rounding errors grow with the tree's depth.
void fold_axes(const Folding& folding, const Array& x, const Dims& axes, const Array& out);

/// The sizes [outer, length, inner] before, within and after the axes [first, last).
Shape split_around(const Shape& shape, int first, int last);

/// The number of elements that go into each result.
int64_t folded_count(const Shape& shape, const Dims& axes);

}  // namespace umiak::cpu
