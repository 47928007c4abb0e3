#pragma once

#include "umiak/core/selected_rows.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

/// Where a matrix in compressed sparse row (CSR) form has entries: those of row r are numbered from
/// `starts[r]` up to `starts[r + 1]`. Both are contiguous int64 vectors, and have been checked.
struct CsrPattern {
  Array starts;
  Array columns;
};

struct SparseKernels {
  /// The distinct rows in rising order, each with the sum of its slots in their order. Rows lie in
  /// [0, height), and the value is floating.
  Kernel<SelectedRows(const SelectedRows& x)> merge_rows{"merge_rows"};

  /// The product of the sparse matrix that has these `values` and a dense one (SpMM). All values
  /// are contiguous, and all float32 or all float64.
  Kernel<void(const CsrPattern& pattern, const Array& values, const Array& dense, const Array& out)>
      csr_matmul{"csr_matmul"};

  /// For each entry, the dot product of its row of `x` and the row of `y` that its column names
  /// (SDDMM). The values are as above.
  Kernel<void(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out)>
      sampled_matmul{"sampled_matmul"};
};

}  // namespace umiak
