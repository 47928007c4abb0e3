#pragma once

// Reading images [n, c, ...] at positions that are themselves computed.

#include "umiak/ops/sliding.h"

namespace umiak {

/// What lies outside an image: zeros, its nearest pixel, or its mirror image.
enum class Outside : uint8_t { Zeros, Border, Reflection };

struct SampleOptions {
  bool nearest = false;
  Outside outside = Outside::Zeros;
  /// Whether -1 and 1 are the centres of the corner pixels, and not the image's edges.
  bool align_corners = true;
  /// Whether a point halfway between two pixels is nearer to the one away from zero, and not to the
  /// even one.
  bool ties_outward = false;
};

/// `x` at the points along the last axis of `grid` [n, ..., axes], whose coordinates run from -1 to
/// 1 and begin with that of x's last axis.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const SampleOptions& options);

/// The grid to which `theta` [n, axes, axes + 1] takes the pixels of an image of `shape`.
Tensor affine_grid(const Tensor& theta, const Shape& shape, bool align_corners);

/// A convolution in which each element of each window moves by its `offset` [n, offset groups *
/// elements * 2, ...], rows first, and is scaled by its `mask`. The mask and bias may be undefined.
Tensor deform_conv2d(const Tensor& x, const Tensor& offset, const Tensor& mask,
                     const Tensor& weight, const Tensor& bias, const Windows& windows,
                     int64_t offset_groups, int64_t groups);

}  // namespace umiak
