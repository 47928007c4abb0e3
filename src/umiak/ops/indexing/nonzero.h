#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The coordinates of the elements that are not zero, as int64 [count, rank] in row-major order.
Tensor nonzero(const Tensor& x);

/// The same, as one vector for each axis.
Tensors nonzero_tuple(const Tensor& x);

/// Their row-major positions, as an int64 vector.
Tensor flat_nonzero(const Tensor& x);

}  // namespace umiak
