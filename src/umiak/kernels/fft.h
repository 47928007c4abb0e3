#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct FftKernels {
  /// `scale` times the discrete Fourier transform of each line of the last axis. The exponent's
  /// sign is positive if `inverse`. Both arrays are complex, and `out` may have any strides.
  Kernel<void(const Array& x, bool inverse, double scale, const Array& out)> fft{"fft"};

  /// The same of real lines of length n, whose first n / 2 + 1 terms `out` takes.
  Kernel<void(const Array& x, bool inverse, double scale, const Array& out)> real_fft{"real_fft"};

  /// The same of Hermitian lines, given by their first n / 2 + 1 terms. `out` is real, of length n.
  Kernel<void(const Array& x, bool inverse, double scale, const Array& out)> hermitian_fft{
      "hermitian_fft"};
};

}  // namespace umiak
