#pragma once

// The CPU's kernels that take rows in an order of their own, and can have them computed as they go.

#include <functional>
#include <span>

#include "umiak/core/selected_rows.h"
#include "umiak/kernels/indexing.h"

namespace umiak {

/// A float32 or float64 array that is nowhere in memory.
struct ComputedRows {
  /// The fewest rows that a batch has room for.
  static constexpr int64_t kLeastBatch = 16;

  /// Returns those rows, without gaps. They last until its next call.
  using Reader = std::function<const std::byte*(std::span<const int64_t> rows)>;

  Spec spec;
  /// The most rows that one call may ask for.
  int64_t batch;
  /// Each thread needs a reader of its own.
  std::function<Reader()> open;
};

namespace cpu {

/// `scatter` for one index on the first axis of a contiguous target.
void scatter_computed(const Array& target, const Selector& where, const ComputedRows& updates,
                      Combine combine);

/// `merge_rows` for SelectedRows with these values.
SelectedRows merge_computed(const Array& rows, const ComputedRows& values, int64_t height);

}  // namespace cpu
}  // namespace umiak
