#pragma once

// The CPU's kernels for a model whose weights never change. Weights are laid out once for the SIMD
// registers, images are contiguous float32 [batch, height, width, channels], and what follows a
// product is applied while its result is in the cache. No code or plan depends on an image's size.

#include <optional>
#include <span>

#include "umiak/kernels/activation.h"
#include "umiak/kernels/convolution.h"
#include "umiak/kernels/pooling.h"

namespace umiak::packed {

/// `curve(x) * gain + shift`. A residual is added before the curve, or last.
struct Finish {
  std::optional<Curve> curve;
  float gain = 1;
  float shift = 0;
  bool adds_last = false;
};

struct Weights {
  /// For each group, panels of a few vectors' width, each with a bias and then `depth` rows.
  Array panels;
  int64_t groups = 1;
  /// The inputs and the outputs of one group.
  int64_t depth = 0;
  int64_t width = 0;
};

/// From contiguous [groups, depth, width] and [groups * width]. A convolution's depth runs over the
/// window's rows, its columns, and the group's channels.
Weights pack(const Array& matrices, const Array& bias);

// A `residual` is null, or lies as `out` does.

/// For each row of `out`, the groups' parts of that row of `x` times their matrices.
void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out);

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out);

/// For a window of 3 by 3 with strides of 1, by Winograd's F(2, 3): four results from 16 products
/// in place of 36. `pack_winograd` takes contiguous [3, 3, inputs, outputs] and [outputs].
Weights pack_winograd(const Array& filters, const Array& bias);
void convolve_winograd(const Array& x, const Sliding& window, const Weights& weights,
                       const Finish& finish, const Array* residual, const Array& out);

/// A transposed convolution whose windows tile `out`. The width runs over the window's rows, its
/// columns, and the channels.
void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out);

/// Each channel by itself. `weights` is [1 + the window's elements, channels], with the bias first.
void convolve_depthwise(const Array& x, const Sliding& window, const Array& weights,
                        const Finish& finish, const Array* residual, const Array& out);

/// Applies it to `out` in place.
void apply(const Finish& finish, const Array& out);

/// The pixels of contiguous [batch, 3, height, width], as most models' inputs are.
void interleave(const Array& planes, const Array& out);

/// The maxima of the boxes that take one interval of each. A NaN wins.
void max_pool(const Array& x, const Intervals& rows, const Intervals& columns, const Array& out);

/// `x` times `gates` [batch, channels]. `out` may be `x`.
void gate(const Array& x, const Array& gates, const Array& out);

}  // namespace umiak::packed
