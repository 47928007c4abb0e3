#pragma once

#include <optional>
#include <span>

#include "umiak/kernels/kernel.h"

namespace umiak {

/// Positions on consecutive axes of an array. The index arrays are int32 or int64 and have one
/// shape. In the array that is read into or written from, that shape stands for those axes.
struct Selector {
  std::string_view op;  // for errors
  int axis = 0;
  std::span<const Array> indices;
  /// Whether a negative index counts from the end. Otherwise it is out of range.
  bool wraps = true;
  /// What an index out of range raises.
  ErrorKind error = ErrorKind::Index;
  /// If set, there is an index for every axis, and all but this axis's are each position's own
  /// coordinate. A backend need not read those.
  std::optional<int> along = {};

  int end_axis() const { return axis + static_cast<int>(indices.size()); }
  const Shape& shape() const { return indices[0].shape(); }
};

/// How an update meets the element that is there.
enum class Combine : uint8_t { Assign, Add, Multiply, Max, Min };

struct IndexingKernels {
  Kernel<void(const Array& x, const Selector& where, const Array& out)> gather{"gather"};

  /// Combines `updates` into `target`, which may have any strides, in index order. Writes nothing
  /// if an index is out of range. Neither updates nor indices overlap the target.
  Kernel<void(const Array& target, const Selector& where, const Array& updates, Combine combine)>
      scatter{"scatter"};

  /// A gather and a scatter without the rows between them: adds row `from[i]` of `x`, times
  /// `weights[i]` if there are any, to row `to[i]` of the contiguous `target`, in index order. The
  /// two are matrices, and each selector is one vector. All values are float32, or all float64.
  Kernel<void(const Array& x, const Selector& from, const Array* weights, const Selector& to,
              const Array& target)>
      send{"send"};

  /// Sets the elements of `target`, which may have any strides, at which `mask` is true to the one
  /// element of `value`. The mask broadcasts.
  Kernel<void(const Array& target, const Array& mask, const Array& value)> masked_fill{
      "masked_fill"};

  /// Each of 0, 1, 2... as many times as the int64 vector `counts` says.
  Kernel<Array(std::string_view op, const Array& counts)> repeat_positions{"repeat_positions"};
};

}  // namespace umiak
