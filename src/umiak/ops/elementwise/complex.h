#pragma once

// Complex numbers and pairs of real ones, on the same memory.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// A view with the real and the imaginary part on a new last axis.
Tensor as_real(const Tensor& x);

/// The complex numbers whose parts lie on a last axis of size 2: a view where strides allow.
Tensor as_complex(const Tensor& x);

}  // namespace umiak
