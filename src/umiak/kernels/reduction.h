#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

enum class Reduction : uint8_t { Sum, Mean, Product, Max, Min };

struct ReductionKernels {
  /// Combines the elements along `axes`, which are in range and distinct. `out` has the other axes,
  /// with or without sizes of 1 among them, and any dtype. Integers add and multiply in int64.
  /// A NaN spreads, and no elements give the identity.
  Kernel<void(Reduction kind, const Array& x, const Dims& axes, const Array& out)> reduce{"reduce"};

  /// The first position along `axis`, which is not empty, of the Max or Min; of a NaN if there is
  /// one. `out` is int64.
  Kernel<void(Reduction kind, const Array& x, int axis, const Array& out)> arg_reduce{"arg_reduce"};

  /// The running Sum or Product along `axis`, from its end if `reverse`. `out` has any dtype.
  Kernel<void(Reduction kind, const Array& x, int axis, bool reverse, const Array& out)> scan{
      "scan"};

  /// The int64 position along `axis` of the running Max or Min: the last of equals, or of a NaN.
  Kernel<void(Reduction kind, const Array& x, int axis, const Array& out)> arg_scan{"arg_scan"};

  /// The logarithm of the running sum of exponentials. Both arrays have one floating dtype.
  Kernel<void(const Array& x, int axis, bool reverse, const Array& out)> logcumsumexp{
      "logcumsumexp"};
};

}  // namespace umiak
