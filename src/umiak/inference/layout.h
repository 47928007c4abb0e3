#pragma once

// A predictor's images keep the shape [batch, channels, height, width], whatever their layout. Only
// their strides say that the channels are last, so an operator that knows nothing of it is right.

#include "umiak/dispatch/tensor.h"

namespace umiak::inference {

/// The view [batch, height, width, channels], and the way back.
inline Array pixels_of(const Array& image) { return image.permute({0, 2, 3, 1}); }
inline Array image_of(const Array& pixels) { return pixels.permute({0, 3, 1, 2}); }

inline bool has_channels_last(const Tensor& x) {
  return x.is_dense() && x.rank() == 4 && x.dtype() == DType::Float32 &&
         pixels_of(x.array()).is_contiguous();
}

/// Whether the packed kernels can take it as it is.
inline bool is_plain_image(const Tensor& x) {
  return has_channels_last(x) && !x.lod() && x.size() > 0;
}

}  // namespace umiak::inference
