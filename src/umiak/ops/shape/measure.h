#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The number of elements, and the sizes of the axes, as int64 tensors.
Tensor numel(const Tensor& x);
Tensor shape_of(const Tensor& x);

}  // namespace umiak
