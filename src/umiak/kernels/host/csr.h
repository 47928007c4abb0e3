#pragma once

// Making patterns in CSR form, and the product of two. These follow pointers, and run on the host
// for every device.

#include <array>
#include <span>

#include "umiak/core/function_ref.h"
#include "umiak/kernels/sparse.h"

namespace umiak::host {

/// Divides the rows among threads by their entries, each of which costs `width` elements.
void for_row_ranges(const CsrPattern& pattern, int64_t width,
                    FunctionRef<void(int64_t, int64_t)> body);

struct SortedEntries {
  CsrPattern pattern;
  /// The entry at each place of the pattern. It has no data if that is their own order.
  Array order;
};

/// Sorts entries by row, and leaves those of one row in their order. Rows lie in [0, height).
SortedEntries sort_by_row(const Array& rows, const Array& columns, int64_t height);

/// The row of each entry.
Array rows_of(const CsrPattern& pattern);

/// Where `a @ b`, of `width` columns, has entries: each once, with the columns of a row rising.
CsrPattern product_pattern(const CsrPattern& a, const CsrPattern& b, int64_t width);

/// For the patterns of a, b and c = a @ b, writes `values[wanted]`: the derivative by those of the
/// sum of a[i, k] * b[k, j] * c[i, j]. So it is the product for 2, and else one of its gradients.
/// The values are contiguous, and all float32 or all float64.
void contract(const std::array<CsrPattern, 3>& patterns, int64_t width,
              const std::array<Array, 3>& values, int wanted);

}  // namespace umiak::host
