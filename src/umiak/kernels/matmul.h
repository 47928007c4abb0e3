#pragma once

#include <span>

#include "umiak/kernels/kernel.h"

namespace umiak {

/// Two matrices, and the contiguous one that takes their product.
struct Product {
  Array x;
  Array y;
  Array out;
};

struct MatmulKernels {
  /// The products [..., m, n] of [..., m, k] and [..., k, n], whose batch axes broadcast to those
  /// of `out`. A `bias` that is not null broadcasts to `out` and is added. All have one dtype.
  Kernel<void(const Array& x, const Array& y, const Array* bias, const Array& out)> matmul{
      "matmul"};

  /// The same for a recurrent layer's gates, which a GPU rounds as it does convolutions.
  Kernel<void(const Array& x, const Array& y, const Array* bias, const Array& out)> gate_matmul{
      "gate_matmul"};

  /// Products of any sizes, none of which reads what another writes.
  Kernel<void(std::span<const Product> products)> matmul_each{"matmul_each"};
};

}  // namespace umiak
