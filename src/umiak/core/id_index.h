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

  /// Calls `visit(i, row)` for each i in [begin, end), in any order, with that row of the list in
  /// the cache.
  template <class Visit>
  void find_each(const int64_t* ids, int64_t begin, int64_t end, List list, Visit visit) const {
    for (int64_t first = begin; first < end; first += kBatch) {
      find_batch({ids + first, ids + std::min(first + kBatch, end)}, list,
                 [=](int64_t i, int64_t row) { visit(first + i, row); });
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

  /// `find_each` takes so many ids at a time, and fetches a line or a row `kLag` ids before it
  /// reads that. `benchmarks.tables` gains nothing from more of either.
  static constexpr int64_t kBatch = 2048;
  static constexpr int64_t kLag = 48;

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

  /// A bit for each of a line's entries that has the tag or is free. It takes no branch, since
  /// where a search ends cannot be predicted.
  static uint32_t stops_in(const IndexEntry* line, uint32_t tag) {
    using Words = uint32_t __attribute__((vector_size(16)));
    Words bits{};
    for (uint32_t i = 0; i < kLine; i += 2) {
      Words pair;
      std::memcpy(&pair, line + i, sizeof(pair));
      bits |= std::bit_cast<Words>(pair == Words{0, tag, 0, tag}) & Words{1, 1, 2, 2} << i;
    }
    const auto [low, high] = std::bit_cast<std::array<uint64_t, 2>>(bits);
    return static_cast<uint32_t>((low | high) | (low | high) >> 32);
  }

  /// The first entry for a tag that is free, or whose row `is_wanted`.
  template <class Wanted>
  static IndexEntry& search(IndexEntry* line, uint32_t tag, Wanted is_wanted) {
    for (;; line += kLine) {
      for (uint32_t stops = stops_in(line, tag); stops != 0; stops &= stops - 1) {
        IndexEntry& entry = line[std::countr_zero(stops)];
        if (entry.is_free() || is_wanted(entry.row())) return entry;
      }
    }
  }

  /// The entry that holds the id, or the free one where it belongs.
  IndexEntry& search(int64_t id, List list) const {
    const uint32_t tag = IndexEntry::tag_of(id);
    return search(home_of(tag), tag, [&](int64_t row) { return list[row] == id; });
  }

  /// In a large table, both an id's line and its row miss the caches. A mispredicted branch would
  /// cancel the fetches behind it, so the main loop only guesses each row, and checks the guess.
  template <class Visit>
  void find_batch(std::span<const int64_t> batch, List list, Visit visit) const {
    const int64_t* const ids = batch.data();
    const int64_t count = std::ssize(batch);
    struct Search {
      const IndexEntry* line;
      uint32_t tag;
      int32_t row;
    };
    std::array<Search, kBatch> searches;
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t tag = IndexEntry::tag_of(ids[i]);
      searches[i] = {home_of(tag), tag, 0};
    }
    // A line fills from its start, so a free entry is no guess: the id is absent.
    const auto guess = [&](Search& search) {
      const uint32_t stops = stops_in(search.line, search.tag) | 1U << (kLine - 1);
      search.row = static_cast<int32_t>(search.line[std::countr_zero(stops)].row());
    };
    const auto fetch_row = [&](int64_t i) {
      prefetch(list.first + std::max(searches[i].row, 0) * list.stride);
    };
    // A prefetch that waited for its guess would hold up those behind it.
    constexpr int64_t kGuessed = kLag + 8;
    std::array<int32_t, kBatch> missed;
    size_t misses = 0;
    for (int64_t i = -kLag - kGuessed; i < count; ++i) {
      const auto has = [&](int64_t lead) { return i + lead >= 0 && i + lead < count; };
      if (has(kGuessed + kLag)) prefetch(searches[i + kGuessed + kLag].line);
      if (has(kGuessed)) guess(searches[i + kGuessed]);
      if (has(kLag)) fetch_row(i + kLag);
      if (i < 0) continue;
      if (const int64_t row = searches[i].row; row == kAbsent || list[row] == ids[i]) {
        visit(i, row);
      } else {
        missed[misses++] = static_cast<int32_t>(i);
        prefetch(searches[i].line += kLine);
      }
    }
    for (const int64_t i : std::span(missed).first(misses)) guess(searches[i]), fetch_row(i);
    for (const int64_t i : std::span(missed).first(misses)) visit(i, find(ids[i], list));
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
