#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <span>

#include "umiak/core/id_hash.h"
#include "umiak/core/pages.h"

namespace umiak {

/// The ids that are worth a thread.
inline constexpr int64_t kProbeGrain = 8192;

/// Finds ids in a list that somebody else keeps, by open addressing with linear probing. It lies in
/// host memory, takes 11 to 19 bytes an id, and grows a little with each id that it is given.
class IdIndex {
 public:
  static constexpr int64_t kAbsent = -1;

  /// The id of each row.
  struct List {
    const int64_t* first = nullptr;
    int64_t stride = 1;

    const int64_t& operator[](int64_t row) const { return first[row * stride]; }
  };

  int64_t size() const { return size_; }

  /// Must come before so many ids are added.
  void reserve(int64_t more);

  int64_t find(int64_t id, List list) const { return search(id, list).row(); }

  /// Returns the id's row. If it has none, it gets the one that `new_row()` gives.
  template <class NewRow>
  int64_t find_or_add(int64_t id, List list, NewRow new_row) {
    IndexEntry& entry = search(id, list);
    if (entry.is_free()) {
      const int64_t row = new_row();
      if (row == kAbsent) return row;
      entry = IndexEntry::of(IndexEntry::tag_of(id), row);
      ++size_;
    }
    return entry.row();
  }

  /// Takes in the rows of a plain list from `first` on. An id that repeats keeps its first row.
  void extend(std::span<const int64_t> ids, int64_t first = 0);

  /// The id must be there.
  void erase(int64_t id, List list);

  /// Calls `visit(i, row)` for each i in [begin, end), with that row of the list in the cache.
  template <class Visit>
  void find_each(const int64_t* ids, int64_t begin, int64_t end, List list, Visit visit) const {
    // In a large table, both an id's line of entries and its row miss the caches. Each is fetched
    // this many ids before it is read; `benchmarks.tables` gains nothing from more.
    constexpr int64_t kLag = 32;
    struct Search {
      const IndexEntry* line;
      uint32_t tag;
      int64_t row;
    };
    std::array<Search, 2 * kLag> searches;
    const auto search_for = [&](int64_t i) -> Search& { return searches[i & (2 * kLag - 1)]; };
    for (int64_t i = begin - 2 * kLag; i < end; ++i) {
      if (i >= begin) {
        const int64_t row = search_for(i).row;
        visit(i, row != kAbsent && list[row] == ids[i] ? row : find(ids[i], list));
      }
      if (const int64_t near = i + kLag; near >= begin && near < end) {
        Search& next = search_for(near);
        next.row = guess(next.line, next.tag);
        prefetch(next.row == kAbsent ? static_cast<const void*>(next.line + kLine)
                                     : &list[next.row]);
      }
      if (const int64_t far = i + 2 * kLag; far < end) {
        const uint32_t tag = IndexEntry::tag_of(ids[far]);
        prefetch((search_for(far) = {home_of(tag), tag, kAbsent}).line);
      }
    }
  }

  /// Calls `visit(i)` for each i below `count`, with the entry for `id_at(i)` in the cache.
  template <class IdAt, class Visit>
  void each(int64_t count, IdAt id_at, Visit visit) const {
    constexpr int64_t kAhead = 24;
    for (int64_t i = -kAhead; i < count; ++i) {
      if (i + kAhead < count) prefetch(home_of(IndexEntry::tag_of(id_at(i + kAhead))));
      if (i >= 0) visit(i);
    }
  }

 private:
  /// A search starts at the first of a cache line's entries, and nearly always ends in that line.
  static constexpr int64_t kLine = 8;

  [[gnu::always_inline]] static void prefetch(const void* address) {
    __builtin_prefetch(address);
    asm volatile("");  // GCC drops a function that does nothing but prefetch.
  }

  /// A search never wraps around: as many entries again follow the last home, nearly all unused.
  struct Entries {
    explicit Entries(int64_t count = 0);

    int64_t offset_of(uint32_t tag) const { return IndexEntry::home_of(tag, homes) & -kLine; }
    IndexEntry* home_of(uint32_t tag) const { return first + offset_of(tag); }

    std::unique_ptr<Pages> pages;
    IndexEntry* first;
    int64_t homes;
  };

  const Entries& entries_for(uint32_t tag) const {
    return old_.offset_of(tag) < moved_ ? entries_ : old_;
  }
  IndexEntry* home_of(uint32_t tag) const { return entries_for(tag).home_of(tag); }

  /// The entry that holds the id, or the free one where it belongs.
  IndexEntry& search(int64_t id, List list) const {
    const uint32_t tag = IndexEntry::tag_of(id);
    IndexEntry* entry = home_of(tag);
    while (!entry->is_free() && (entry->tag() != tag || list[entry->row()] != id)) ++entry;
    return *entry;
  }

  /// The row of the line's entry with that tag, without a branch that could be mispredicted.
  static int64_t guess(const IndexEntry* home, uint32_t tag) {
    using Words = uint32_t __attribute__((vector_size(16)));
    using Pair = uint64_t __attribute__((vector_size(16)));
    Pair found{};
    for (int64_t i = 0; i < kLine; i += 2) {
      Pair pair;
      std::memcpy(&pair, home + i, sizeof(pair));
      const Pair matches = std::bit_cast<Pair>(std::bit_cast<Words>(pair) == tag) >> 32 & pair;
      // Of two with one tag, either will do, but not a mixture.
      found =
          std::bit_cast<Pair>(std::bit_cast<Words>(matches) == 0 ? std::bit_cast<Words>(found)
                                                                 : std::bit_cast<Words>(matches));
    }
    return static_cast<int64_t>(std::max(found[0], found[1])) - 1;
  }

  /// Moves on by at least so many of the old entries.
  void move_entries(int64_t count);

  Entries entries_;
  /// While it grows, the tags whose old homes are not below `moved_` are still here.
  Entries old_;
  int64_t moved_ = 1;
  int64_t size_ = 0;
};

}  // namespace umiak
