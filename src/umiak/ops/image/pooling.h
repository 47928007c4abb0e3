#pragma once

#include <optional>

#include "umiak/kernels/pooling.h"
#include "umiak/ops/image/sliding.h"

namespace umiak {

struct PoolOptions {
  /// The op that errors and programs name. A literal.
  std::string_view op;
  ImageFormat format;
  Windows windows;
  /// If not empty, that many windows share each axis evenly, and `windows` is not read. kUnknown
  /// keeps an axis as it is.
  Dims adaptive;
  UMIAK_FIELDS(op, format, windows, adaptive)
};

/// For each spatial axis of `x`, the positions that each window covers.
std::vector<Intervals> pooling_boxes(const Tensor& x, const PoolOptions& options);

/// The largest element of each window, and as int32 its row-major position in its channel.
Tensors max_pool(const Tensor& x, const PoolOptions& options);

/// The mean of each window. Padding counts as zeros unless it is `exclusive`. With a `divisor`,
/// each window's sum is divided by that.
Tensor avg_pool(const Tensor& x, const PoolOptions& options, bool exclusive = true,
                std::optional<double> divisor = {});

/// Zeros with each element of `x` at the position that `max_pool` gave. The spatial sizes are
/// `sizes` if that is not empty, and otherwise the least that have x's windows.
Tensor max_unpool(const Tensor& x, const Tensor& positions, const PoolOptions& options,
                  const Dims& sizes);

}  // namespace umiak
