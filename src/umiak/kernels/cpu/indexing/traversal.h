#pragma once

// What gather and scatter share. Each moves rows between the "table", which the indices address,
// and the "packed" array, which has one row for each index.

#include "umiak/kernels/cpu/loops/loop.h"
#include "umiak/kernels/indexing.h"

namespace umiak::cpu {

/// Some of the indices' rows, at one position of the axes that are neither indexed nor in a row.
struct Rows {
  /// Row i lies at `table + positions[i] * scale` and at `packed + i * packed_stride`, in bytes.
  std::byte* table = nullptr;
  std::byte* packed = nullptr;
  const int64_t* positions = nullptr;
  int64_t count = 0;
  int64_t scale = 0;
  int64_t packed_stride = 0;
  /// A row has `width` elements, this many elements apart in the two arrays.
  int64_t width = 1;
  int64_t table_step = 1;
  int64_t packed_step = 1;

  bool is_gapless() const { return table_step == 1 && packed_step == 1; }
};

/// Whether every element of an int32 or int64 array lies in [0, size).
bool all_below(const Array& index, int64_t size);

class Traversal {
 public:
  /// Throws if an index is out of range.
  Traversal(const Array& table, const Selector& where, const Array& packed);

  /// All the rows at the first outer position.
  const Rows& rows() const { return rows_; }

  int64_t outer_size() const { return table_outer_.size(); }

  /// Visits rows [begin, end) of the `outer_size() * rows().count` that there are.
  void visit(int64_t begin, int64_t end, FunctionRef<void(const Rows&)> body) const;

  /// Whether rows are single elements, at enough outer positions for `visit_bundles`.
  bool has_bundles() const { return rows_.width == 1 && outer_size() >= 4 * kLeastBundle; }

  /// Visits everything, on several threads, with the elements at neighbouring outer positions
  /// bundled as a row with gaps. An index is then read once for each bundle.
  void visit_bundles(FunctionRef<void(const Rows&)> body) const;

 private:
  static constexpr int64_t kLeastBundle = 8;

  Array positions_;
  Array table_outer_;
  Array packed_outer_;
  Rows rows_;
};

/// Asks for the first cache lines of a row; the hardware follows a longer one by itself.
template <bool kForWrite = false>
[[gnu::always_inline]] inline void prefetch_row(const void* row, int64_t bytes) {
  constexpr int64_t kMostBytes = 512;
  const auto* first = static_cast<const std::byte*>(row);
  for (int64_t at = 0; at < std::min(bytes, kMostBytes); at += 64) {
    __builtin_prefetch(first + at, kForWrite);
    asm volatile("");  // GCC drops a function or a loop that does nothing but prefetch.
  }
  // Rows of such a size start anywhere in a line.
  if (bytes < kMostBytes && bytes % 64 != 0 && (bytes & (bytes - 1)) != 0) {
    __builtin_prefetch(first + bytes - 1, kForWrite);
  }
}

/// How many rows ahead to prefetch: about as many cache lines as a core keeps in flight.
constexpr int64_t prefetch_distance(int64_t row_bytes) {
  return std::clamp<int64_t>(3072 / std::max<int64_t>(row_bytes, 64), 4, 48);
}

}  // namespace umiak::cpu
