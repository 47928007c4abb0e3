#pragma once

#include "umiak/ops/image/sliding.h"

namespace umiak {

/// A convolution in which each element of each window moves by its `offset` [n, offset groups *
/// elements * 2, ...], rows first, and is scaled by its `mask`. The mask and bias may be undefined.
Tensor deform_conv2d(const Tensor& x, const Tensor& offset, const Tensor& mask,
                     const Tensor& weight, const Tensor& bias, const Windows& windows,
                     int64_t offset_groups, int64_t groups);

}  // namespace umiak
