#pragma once

// Results that are weighted sums along each spatial axis in turn.

#include "umiak/kernels/pooling.h"
#include "umiak/ops/image/sliding.h"

namespace umiak {

/// `x`, which has values, with a filter applied to each spatial axis.
Tensor resample(const Check& check, const Tensor& x, ImageFormat format,
                std::vector<Filter> filters);

/// For each of `count` results, the even share of `size` positions that it touches.
Intervals even_shares(int64_t size, int64_t count);

/// Adds a row that weighs all of `interval` alike.
void add_box(Filter& filter, Interval interval, double weight);

enum class Interpolation : uint8_t { Nearest, Linear, Cubic, Area };

inline std::string_view name_of(Interpolation which) {
  return std::array{"nearest", "linear", "cubic", "area"}[static_cast<size_t>(which)];
}

struct ResizeOptions {
  ImageFormat format;
  Interpolation mode = Interpolation::Nearest;
  /// One of these two is empty. Each has one number for all axes, or one for each.
  Dims sizes;
  std::vector<double> factors;
  /// Maps positions by the ratio of the rounded sizes, and not by the factor itself.
  bool recompute_factors = false;
  /// Makes the centres of the corner pixels coincide.
  bool align_corners = false;
  /// Without `align_corners`, whether linear modes scale about the image's edge, as the others do,
  /// and not about the first pixel's centre.
  bool half_pixel = true;
  /// Widens the filter when it shrinks an image.
  bool antialias = false;
  UMIAK_FIELDS(format, mode, sizes, factors, recompute_factors, align_corners, half_pixel,
               antialias)
};

Tensor interpolate(const Tensor& x, ResizeOptions options);

}  // namespace umiak
