#pragma once

// A GPU's Roster as its kernels see it. Threads race only for places in hash tables and for sums
// of integers, and which of them wins changes no result.

#include "umiak/kernels/cuda/threads.h"
#include "umiak/kernels/roster.h"

namespace umiak::cuda {

#ifdef __CUDACC__

/// Writes `value` if the word is zero, and returns what it was.
__device__ inline uint64_t fill_if_zero(uint64_t* word, uint64_t value) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), 0, value);
}
__device__ inline void lower_to(uint64_t* word, uint64_t value) {
  atomicMin(reinterpret_cast<unsigned long long*>(word), value);
}
__device__ inline int64_t add_to(int64_t* word, int64_t term) {
  return static_cast<int64_t>(atomicAdd(reinterpret_cast<unsigned long long*>(word), term));
}

#else

inline uint64_t fill_if_zero(uint64_t* word, uint64_t value) {
  return *word == 0 ? std::exchange(*word, value) : *word;
}
inline void lower_to(uint64_t* word, uint64_t value) { *word = std::min(*word, value); }
inline int64_t add_to(int64_t* word, int64_t term) { return std::exchange(*word, *word + term); }

#endif

/// IndexEntries, of which some are free. A search wraps around.
struct Probe {
  uint64_t* entries;
  int64_t size;

  constexpr int64_t home_of(uint32_t tag) const { return IndexEntry::home_of(tag, size); }
  constexpr int64_t after(int64_t at) const { return at + 1 == size ? 0 : at + 1; }

  /// The row of the first entry with the id's tag for which `matches(row)`, or -1.
  template <class Matches>
  UMIAK_DEVICE int64_t find(int64_t id, Matches matches) const {
    const uint32_t tag = IndexEntry::tag_of(id);
    for (int64_t at = home_of(tag);; at = after(at)) {
      const IndexEntry entry{entries[at]};
      if (entry.is_free() || (entry.tag() == tag && matches(entry.row()))) return entry.row();
    }
  }

  /// Enters the row. Of those that match, the lowest stays.
  template <class Matches>
  UMIAK_DEVICE void add(int64_t id, int64_t row, Matches matches) const {
    const IndexEntry own = IndexEntry::of(IndexEntry::tag_of(id), row);
    for (int64_t at = home_of(own.tag());; at = after(at)) {
      const IndexEntry entry{fill_if_zero(entries + at, own.bits)};
      if (entry.is_free()) return;
      if (entry.tag() == own.tag() && matches(entry.row())) return lower_to(entries + at, own.bits);
    }
  }
};

struct RosterCounts {
  int64_t height;
  int64_t spare;
  /// The index's entries that are not free. Those of forgotten ids stay until it is built again.
  int64_t entered;
  int64_t forgotten;

  constexpr int64_t size() const { return height - 1 - spare; }
};

struct RosterView {
  IdRecord* records;
  Probe index;
  /// A stack of rows.
  int64_t* spare;
  int64_t* forgotten;
  RosterCounts* counts;
  int64_t most_rows;
  bool counts_steps;

  UMIAK_DEVICE int64_t find(int64_t id) const {
    const int64_t row = index.find(id, [&](int64_t other) {
      return records[other].id == id && records[other].usage.has(Usage::kLive);
    });
    return row < 0 ? 0 : row;
  }

  UMIAK_DEVICE void enter(int64_t row) const {
    index.add(records[row].id, row, [&](int64_t other) { return other == row; });
  }

  /// One word is read and written, so every thread that writes has seen the old one whole.
  UMIAK_DEVICE void see(int64_t row, uint32_t now) const {
    auto* word = reinterpret_cast<volatile uint64_t*>(&records[row].usage);
    const uint64_t bits = *word;
    const Usage usage = Usage{static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
    const Usage next = usage.seen_at(now, counts_steps);
    if (next != usage) *word = uint64_t{next.bits} << 32 | next.seen;
  }

  /// How many of so many new ids get rows, and the row of each.
  constexpr int64_t admitted(int64_t wanted) const {
    return std::min(wanted, most_rows - counts->size());
  }
  constexpr int64_t next_row(int64_t number) const {
    return number < counts->spare ? spare[counts->spare - 1 - number]
                                  : counts->height + number - counts->spare;
  }
};

}  // namespace umiak::cuda
