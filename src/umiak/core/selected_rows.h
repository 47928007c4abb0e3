#pragma once

#include "umiak/core/array.h"

namespace umiak {

/// Some rows of a table whose other rows are zero. Slot i of `value` belongs to row `rows[i]`.
/// Rows may repeat, and their slots then add up.
struct SelectedRows {
  Array rows;  // int64, rank 1, contiguous
  Array value;
  int64_t height = 0;

  /// The shape of the table.
  Shape dense_shape() const { return value.shape().replace(0, height); }
};

}  // namespace umiak
