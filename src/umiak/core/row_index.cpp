#include "umiak/core/row_index.h"

#include <algorithm>

#include "umiak/core/id_index.h"
#include "umiak/core/parallel.h"

namespace umiak {
namespace {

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

}  // namespace

template <class Visit>
void RowIndex::probe(std::span<const int64_t> ids, int64_t begin, int64_t end, Visit visit) const {
  Probe(entries_.data<Entry>(), capacity_)
      .each(begin, end, [&](int64_t i) { return ids.data()[i]; }, visit);
}

void RowIndex::extend(std::span<const int64_t> rows) {
  const int64_t count = std::ssize(rows);
  // It starts half full and is rebuilt at three quarters, so a search always meets a free entry.
  if (4 * count > 3 * capacity_) {
    entries_ = Array({{2 * count, 2}, DType::Int64}, Place{});
    capacity_ = 2 * count;
    size_ = 0;
    std::fill_n(entries_.data<Entry>(), capacity_, Entry{0, kAbsent});
  }
  probe(rows, size_, count, [&](int64_t slot, Entry& entry) {
    if (entry.is_free()) entry = {rows[static_cast<size_t>(slot)], slot};
  });
  size_ = count;
}

void RowIndex::find(std::span<const int64_t> ids, int64_t* slots) const {
  if (capacity_ == 0) {
    std::fill_n(slots, ids.size(), kAbsent);
    return;
  }
  parallel_for(std::ssize(ids), kProbeGrain, [&](int64_t begin, int64_t end) {
    probe(ids, begin, end, [&](int64_t i, const Entry& entry) { slots[i] = entry.slot; });
  });
}

}  // namespace umiak
