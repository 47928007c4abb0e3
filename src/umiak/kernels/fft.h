#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct FftKernels {
  /// `scale` times the discrete Fourier transform of each line of the last axis. The exponent's
  /// sign is positive if `inverse`. Both arrays are complex, and `out` may have any strides.
  Kernel<void(const Array& x, bool inverse, double scale, const Array& out)> fft{"fft"};
};

}  // namespace umiak
