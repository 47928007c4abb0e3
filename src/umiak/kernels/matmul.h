#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct MatmulKernels {
  /// The products [..., m, n] of [..., m, k] and [..., k, n], whose batch axes broadcast to those
  /// of `out`. A `bias` that is not null broadcasts to `out` and is added. All have one dtype.
  Kernel<void(const Array& x, const Array& y, const Array* bias, const Array& out)> matmul{
      "matmul"};
};

}  // namespace umiak
