#pragma once

#include "umiak/core/scalar.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

struct CopyKernels {
  /// Sets every element of `out`, which may have any strides.
  Kernel<void(const Scalar& value, const Array& out)> fill{"fill"};

  /// Broadcasts `x` to `out`, which may have any strides, and converts it to out's dtype.
  Kernel<void(const Array& x, const Array& out)> copy{"copy"};

  /// Joins `parts`, which have out's dtype, along `axis`.
  Kernel<void(std::span<const Array> parts, int axis, const Array& out)> concat{"concat"};

  /// `x` in new, contiguous memory.
  Array copy_of(const Array& x, DType dtype) const {
    Array out({x.shape(), dtype}, x.place());
    copy(x, out);
    return out;
  }
  Array copy_of(const Array& x) const { return copy_of(x, x.dtype()); }

  /// `x` itself if it is contiguous and of that dtype, and otherwise a copy that is.
  Array contiguous(const Array& x, DType dtype) const {
    return x.is_contiguous() && x.dtype() == dtype ? x : copy_of(x, dtype);
  }
  Array contiguous(const Array& x) const { return contiguous(x, x.dtype()); }

  /// `x` under another shape: a view where strides allow, and otherwise a copy.
  Array reshape(const Array& x, const Shape& shape) const {
    if (std::optional<Array> view = x.reshape(shape)) return *std::move(view);
    return copy_of(x).strided(shape, contiguous_strides(shape));
  }

  Array zeros(const Spec& spec, Place place) const {
    Array out(spec, place);
    fill(0, out);
    return out;
  }
};

}  // namespace umiak
