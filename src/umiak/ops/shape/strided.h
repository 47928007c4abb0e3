#pragma once

// Views whose elements may overlap.

#include "umiak/ops/operand.h"

namespace umiak {

/// A view of the windows of `size` positions, `step` apart, along `axis`. Each lies on a new last
/// axis.
Tensor sliding_windows(const Tensor& x, int64_t axis, int64_t size, int64_t step);

/// For each of the numbered windows, a row of the positions that it covers.
Tensor window_positions(const Tensor& numbers, int64_t size, int64_t step);

/// A view of the memory under `x`, from `byte_offset` after the start of its storage. It must lie
/// within `x` or the tensor that `x` is a view of.
Tensor as_strided(const Tensor& x, const Shape& shape, const Dims& strides, int64_t byte_offset);

/// How many bytes after the start of its storage the first element lies.
inline int64_t storage_offset(const Array& x) { return x.data() - x.storage()->data(); }

}  // namespace umiak
