#pragma once

// Reading images [n, c, ...] at positions that are themselves computed.

#include "umiak/ops/image/sliding.h"

namespace umiak {

/// What lies outside an image: zeros, its nearest pixel, or its mirror image.
enum class Outside : uint8_t { Zeros, Border, Reflection };

inline std::string_view name_of(Outside which) {
  return std::array{"zeros", "border", "reflection"}[static_cast<size_t>(which)];
}

struct SampleOptions {
  bool nearest = false;
  Outside outside = Outside::Zeros;
  /// Whether -1 and 1 are the centres of the corner pixels, and not the image's edges.
  bool align_corners = true;
  /// Whether a point halfway between two pixels is nearer to the one away from zero, and not to the
  /// even one.
  bool ties_outward = false;
  UMIAK_FIELDS(nearest, outside, align_corners, ties_outward)
};

/// `x` at the points along the last axis of `grid` [n, ..., axes], whose coordinates run from -1 to
/// 1 and begin with that of x's last axis.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const SampleOptions& options);

/// `x` as [n, points, c] at `coordinates`, which are [n, points] for each spatial axis and count
/// pixels. Outside there are zeros.
Tensor sample_pixels(const Tensor& x, TensorList coordinates, bool nearest);

/// The grid to which `theta` [n, axes, axes + 1] takes the pixels of an image of `shape`.
Tensor affine_grid(const Tensor& theta, const Shape& shape, bool align_corners);

}  // namespace umiak
