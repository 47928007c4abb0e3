#pragma once

#include <span>
#include <vector>

#include "umiak/core/array.h"
#include "umiak/core/id_hash.h"

namespace umiak {

/// Gives rows of a growing table to the ids that are seen often enough, and takes them back from
/// those that are no longer seen. It lies in host memory, and takes 20 to 28 bytes for an id.
class IdTable {
 public:
  /// The row of the ids that have none. It is never given out.
  static constexpr int64_t kNoRow = 0;

  /// How many ids have a row.
  int64_t size() const { return height_ - 1 - std::ssize(spare_); }

  /// How many rows the table needs.
  int64_t height() const { return height_; }

  void find(std::span<const int64_t> ids, int64_t* rows) const;

  /// Counts `counts[i]` sightings of `ids[i]` at time `now`, or one if there are no counts, and
  /// gives a row to each id that has had `threshold`. Then it finds them all. Returns one position
  /// among `ids` for each that got its row here.
  std::vector<int64_t> admit(std::span<const int64_t> ids, std::span<const int64_t> counts,
                             int64_t threshold, int64_t now, int64_t* rows);

  /// Has those of the ids that have a row seen at time `now`, and finds them all.
  void touch(std::span<const int64_t> ids, int64_t now, int64_t* rows);

  /// Forgets the ids that were last seen before `time`.
  void evict(int64_t time);

  /// int64 [ids, 3]: each id, its row or else minus its sightings, and when it was last seen.
  Array entries() const;

  /// The table that has those entries, and `height` rows. Throws if they are inconsistent.
  static IdTable from_entries(const Array& entries, int64_t height);

 private:
  struct Entry {
    int64_t id;
    /// As in `entries`; zero if it is free.
    int32_t row;
    uint32_t seen;

    bool is_free() const { return row == 0; }
  };

  Probe<Entry> probe() const { return {entries_.data<Entry>(), entries_.shape(0)}; }
  std::span<Entry> all() const;
  static Array blank(int64_t ids);
  void reserve(int64_t ids);
  void move_to(Array fresh);
  int32_t take_row();

  Array entries_ = blank(0);
  /// How many entries are not free.
  int64_t known_ = 0;
  int64_t height_ = 1;
  /// Rows below the height that no id has, the lowest last.
  std::vector<int32_t> spare_;
};

}  // namespace umiak
