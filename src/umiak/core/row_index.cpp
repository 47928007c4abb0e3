#include "umiak/core/row_index.h"

#include <algorithm>

#include "umiak/core/id_hash.h"
#include "umiak/core/parallel.h"

namespace umiak {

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
