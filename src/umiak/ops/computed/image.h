#pragma once

// The ops of these names, for sizes of images and windows that a program may compute.

#include "umiak/ops/computed/computable.h"
#include "umiak/ops/image/convolution.h"
#include "umiak/ops/image/pooling.h"
#include "umiak/ops/image/resample.h"

namespace umiak::computed {

/// Pooling's options, with these in place of their own.
struct Pooling {
  PoolOptions options;
  Integers size;
  Integers stride;
  Integers adaptive;
};

Tensors max_pool(const Tensor& x, const Pooling& pooling);
Tensor avg_pool(const Tensor& x, const Pooling& pooling, bool exclusive = true,
                std::optional<double> divisor = {});
Tensor max_unpool(const Tensor& x, const Tensor& positions, const PoolOptions& options,
                  const Integers& sizes);

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const ConvOptions& options, const Dims& output_padding,
                      const Integers& output_size);

/// With `sizes` and `factors` in place of the options' own.
Tensor interpolate(const Tensor& x, const ResizeOptions& options, const Integers& sizes,
                   const Reals& factors);

Tensor affine_grid(const Tensor& theta, const Integers& shape, bool align_corners);

}  // namespace umiak::computed
