#pragma once

#include "umiak/ops/image/sliding.h"

namespace umiak {

struct ConvOptions {
  /// The op that errors and programs name. A literal.
  std::string_view op;
  ImageFormat format;
  /// Their size is the weight's.
  Windows windows;
  int64_t groups = 1;
  UMIAK_FIELDS(op, format, windows, groups)
};

/// The correlation of `x` with `weight` [out, in / groups, ...]. The bias may be undefined.
Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const ConvOptions& options);

/// The adjoint of `conv`, for a `weight` of [in, out / groups, ...]. Several sizes of result fit a
/// stride: it has `output_size` if that is not empty, and otherwise the least plus
/// `output_padding`.
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const ConvOptions& options, const Dims& output_padding,
                      const Dims& output_size);

/// The windows of [n, c, height, width] as the columns of [n, c * window's elements, windows].
Tensor unfold(const Tensor& x, const Windows& windows);

/// The adjoint of `unfold`: an image of `sizes` in which overlapping windows are summed.
Tensor fold(const Tensor& x, const Dims& sizes, const Windows& windows);

}  // namespace umiak
