#pragma once

#include "umiak/ops/image/sliding.h"

namespace umiak {

/// An image `factor` times as high and wide, in which each block comes from `factor`^2 channels.
Tensor pixel_shuffle(const Tensor& x, int64_t factor, ImageFormat format);

/// The inverse of `pixel_shuffle`.
Tensor pixel_unshuffle(const Tensor& x, int64_t factor, ImageFormat format);

/// With the channels of `groups` equal parts interleaved.
Tensor channel_shuffle(const Tensor& x, int64_t groups, ImageFormat format);

}  // namespace umiak
