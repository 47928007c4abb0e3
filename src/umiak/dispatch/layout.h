#pragma once

// Tensor cores want an image's channels side by side. So on a GPU a 16-bit convolution leaves its
// result that way in memory, and ops with `follows_layout` keep theirs so. This layout is hidden:
// only kernels see it, through `Tensor::laid_out`. Whatever else asks for the tensor's array, such
// as a view, first turns it row-major for good, so strides and aliasing are always Paddle's.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// An uninitialised [batch, channels, ...] on a GPU, in the hidden layout.
Array hidden_channels_last(const Spec& spec, Place place);

/// An uninitialised result, in the hidden layout if an input of its shape is.
Array laid_out_like(const Spec& spec, Place place, std::span<const Tensor* const> inputs);

/// The same for the gradient of `x`.
inline Array laid_out_like(const Tensor& x) {
  return laid_out_like(x.spec(), x.place(), std::array{&x});
}

}  // namespace umiak
