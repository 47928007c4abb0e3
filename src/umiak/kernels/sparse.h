#pragma once

#include "umiak/core/selected_rows.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

struct SparseKernels {
  /// The distinct rows in rising order, each with the sum of its slots in their order. Rows lie in
  /// [0, height), and the value is floating.
  Kernel<SelectedRows(const SelectedRows& x)> merge_rows{"merge_rows"};
};

}  // namespace umiak
