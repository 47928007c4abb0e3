#include "umiak/core/row_index.h"

#include <algorithm>

#include "umiak/core/parallel.h"

namespace umiak {
namespace {

/// The ids that are worth a thread.
constexpr int64_t kGrain = 8192;

/// How many ids ahead an entry is fetched. In a large table, every probe misses the caches.
constexpr int64_t kPrefetchDistance = 24;

/// Where the search for `id` starts. Mixed, since ids often differ only in a few high or low bits.
int64_t home_of(int64_t id, int64_t capacity) {
  constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  auto bits = static_cast<uint64_t>(id);
  bits = (bits ^ (bits >> 32)) * kGolden;
  bits = (bits ^ (bits >> 29)) * kGolden;
  return static_cast<int64_t>((__uint128_t{bits} * static_cast<uint64_t>(capacity)) >> 64);
}

}  // namespace

template <class Visit>
void RowIndex::probe(std::span<const int64_t> ids, int64_t begin, int64_t end, Visit visit) const {
  auto* const entries = entries_.data<Entry>();
  const int64_t* const id = ids.data();
  const int64_t capacity = capacity_;
  for (int64_t i = begin - kPrefetchDistance; i < end; ++i) {
    if (i + kPrefetchDistance < end) {
      // A search often runs on into the next cache line.
      const int64_t home = home_of(id[i + kPrefetchDistance], capacity);
      __builtin_prefetch(entries + home);
      __builtin_prefetch(entries + std::min(home + 2, capacity - 1));
    }
    if (i < begin) continue;
    int64_t at = home_of(id[i], capacity);
    while (entries[at].slot != kAbsent && entries[at].id != id[i]) {
      if (++at == capacity) at = 0;
    }
    visit(i, entries[at]);
  }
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
    if (entry.slot == kAbsent) entry = {rows[static_cast<size_t>(slot)], slot};
  });
  size_ = count;
}

void RowIndex::find(std::span<const int64_t> ids, int64_t* slots) const {
  if (capacity_ == 0) {
    std::fill_n(slots, ids.size(), kAbsent);
    return;
  }
  parallel_for(std::ssize(ids), kGrain, [&](int64_t begin, int64_t end) {
    probe(ids, begin, end, [&](int64_t i, const Entry& entry) { slots[i] = entry.slot; });
  });
}

}  // namespace umiak
