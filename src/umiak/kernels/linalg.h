#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct LinalgKernels {
  /// The solutions [..., n, k] of `a x = b`, for matrices [..., n, n] of the same batch shape and
  /// inexact dtype. Throws if one is singular.
  Kernel<void(const Array& a, const Array& b, const Array& out)> solve{"solve"};
};

}  // namespace umiak
