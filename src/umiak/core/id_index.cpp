#include "umiak/core/id_index.h"

#include <utility>

#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr int64_t kMostIds = int64_t{1} << 31;
constexpr int64_t kFewestHomes = 256;

/// For each id that is added, so many old entries move. The old ones then get an eighth fuller.
constexpr int64_t kPace = 8;

}  // namespace

IdIndex::Entries::Entries(int64_t count) : homes(count) {
  static std::array<IndexEntry, kLine> none;
  first = none.data();
  if (count == 0) return;
  pages = std::make_unique<Pages>(static_cast<size_t>(2 * count) * sizeof(IndexEntry));
  pages->commit(pages->size());
  first = reinterpret_cast<IndexEntry*>(pages->data());
}

// It starts to grow at seven tenths full, by three fifths.
void IdIndex::reserve(int64_t more) {
  const int64_t size = size_ + more;
  if (10 * size > 7 * entries_.homes) {
    Check{"index"}.value(size <= kMostIds, "cannot hold more than 2^31 ids");
    Entries larger(std::clamp(size * 16 / 7, kFewestHomes, 2 * kMostIds));
    move_entries(old_.homes);
    old_ = std::exchange(entries_, std::move(larger));
    moved_ = old_.homes == 0 ? 1 : 0;
  }
  move_entries(kPace * more);
}

void IdIndex::move_entries(int64_t count) {
  if (old_.homes == 0) return;
  // It stops at a free entry, where no search runs on from one side to the other.
  const int64_t stop = std::min(moved_ + count, old_.homes);
  for (; moved_ < stop || !old_.first[moved_].is_free(); ++moved_) {
    const IndexEntry entry = old_.first[moved_];
    if (entry.is_free()) continue;
    search(entries_.home_of(entry.tag()), entry.tag(), [](int64_t) { return false; }) = entry;
  }
  if (moved_ < old_.homes) {
    old_.pages->discard(static_cast<size_t>(moved_) * sizeof(IndexEntry));
  } else {
    old_ = Entries();
    moved_ = 1;
  }
}

void IdIndex::extend(std::span<const int64_t> ids, int64_t first) {
  const List list{ids.data()};
  reserve(std::ssize(ids) - first);
  each(
      std::ssize(ids) - first, [&](int64_t i) { return list[first + i]; },
      [&](int64_t i) { find_or_add(list[first + i], list, [&] { return first + i; }); });
}

void IdIndex::erase(int64_t id, List list) {
  const Entries& entries = entries_for(IndexEntry::tag_of(id));
  IndexEntry* gap = &search(id, list);
  for (IndexEntry* entry = gap + 1; !entry->is_free(); ++entry) {
    if (entries.home_of(entry->tag()) <= gap) *std::exchange(gap, entry) = *entry;
  }
  *gap = {};
  --size_;
}

}  // namespace umiak
