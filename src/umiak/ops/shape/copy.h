#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// A copy of `x` in new, contiguous memory, through which gradients flow.
Tensor clone(const Tensor& x);

/// `x` itself if it is contiguous, and otherwise a clone.
Tensor contiguous(const Tensor& x);

}  // namespace umiak
