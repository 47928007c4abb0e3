#pragma once

// Open addressing by 64-bit ids, with linear probing.

#include <algorithm>
#include <cstdint>
#include <span>

namespace umiak {

/// The ids that are worth a thread.
inline constexpr int64_t kProbeGrain = 8192;

/// Ids often differ only in a few high or low bits. A table places by the high bits of this, so the
/// remainders are free to choose a shard. Checkpoints rely on that choice.
constexpr uint64_t mix_id(int64_t id) {
  constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  auto bits = static_cast<uint64_t>(id);
  bits = (bits ^ (bits >> 32)) * kGolden;
  bits = (bits ^ (bits >> 29)) * kGolden;
  return bits ^ (bits >> 32);
}

/// Finds the entry that holds an id, or the free one where it belongs. Some entry must be free.
template <class Entry>
class Probe {
 public:
  Probe(Entry* entries, int64_t capacity) : entries_(entries), capacity_(capacity) {}

  Entry& operator()(int64_t id) const {
    int64_t at = home_of(id);
    while (!entries_[at].is_free() && entries_[at].id != id) {
      if (++at == capacity_) at = 0;
    }
    return entries_[at];
  }

  /// Calls `visit(i, entry)` with the entry for `id_at(i)`, for each i in [begin, end).
  template <class IdAt, class Visit>
  void each(int64_t begin, int64_t end, IdAt id_at, Visit visit) const {
    // In a large table every probe misses the caches, so entries are fetched this far ahead.
    constexpr int64_t kAhead = 24;
    constexpr int64_t kPerLine = 64 / sizeof(Entry);
    for (int64_t i = begin - kAhead; i < end; ++i) {
      if (i + kAhead < end) {
        // A search often runs on: three lines take a third less time than one, and four no less.
        const int64_t home = home_of(id_at(i + kAhead));
        for (int64_t line = 0; line < 3; ++line) {
          __builtin_prefetch(entries_ + std::min(home + line * kPerLine, capacity_ - 1));
        }
      }
      if (i >= begin) visit(i, (*this)(id_at(i)));
    }
  }

 private:
  int64_t home_of(int64_t id) const {
    return static_cast<int64_t>((__uint128_t{mix_id(id)} * static_cast<uint64_t>(capacity_)) >> 64);
  }

  Entry* entries_;
  int64_t capacity_;
};

}  // namespace umiak
