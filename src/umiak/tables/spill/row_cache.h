#pragma once

#include "umiak/kernels/growing_array.h"
#include "umiak/tables/spill/row_log.h"

namespace umiak {

struct TableContents;

namespace tables {

/// Keeps a table's rows and state within `cache_bytes`. A row is either in a slot, which is a line
/// of the table's arrays, or in the log. Its number is what it would be in memory, so that nothing
/// that depends on the order of the rows can differ.
///
/// A clock chooses the rows that leave. Its hand goes over the rows in order, and takes along those
/// of the log's older files. So the log is made of sorted runs, which a walk reads in long pieces.
class RowCache {
 public:
  explicit RowCache(TableContents& table);

  /// No slot is as high. Slot 0 is row 0's.
  int64_t height() const { return height_; }

  /// int64 [height]: the id in each slot.
  Array ids() { return ids_.first(height_); }

  /// How many rows have been fetched from the disk.
  int64_t misses() const { return misses_; }

  /// How many rows to move at a time.
  int64_t piece() const;

  /// Brings the rows into memory, whatever the budget, and leaves room for `spare` more. Returns
  /// their slots, which last until it is called again. A row that is new has unset values. If it
  /// throws, each row is still somewhere.
  Array fetch(const Array& rows, int64_t spare = 0);

  /// The same for a lookup, which earns the rows a longer stay.
  Array look_up(const Array& rows);

  /// The slot of each row, or 0 if it has none.
  Array slots_of(const Array& rows);

  /// Forgets the rows' values, and gives them slots for new ones. It never uses the disk.
  Array renew(const Array& rows);

  void remove(const Array& rows);

  /// Copies of the rows in the named columns. It moves nothing, and so works on a full disk.
  Columns read(const Array& rows, const std::vector<std::string>& names);

  /// Must come before a column of so many bytes a row is added.
  void make_room_for_column(int64_t bytes);
  void drop_column(const std::string& name) { log_.drop_column(name); }

 private:
  struct Home;

  Home* homes();
  int64_t slot_bytes() const;
  int64_t slot_limit(int64_t more_bytes = 0) const;

  Array bring(const Array& rows, int64_t spare, bool is_lookup);
  void load(std::span<const int64_t> rows);
  void forget(Home& home);

  /// Gives records the columns that were added since they were written.
  Columns completed(Columns records) const;

  /// Moves the hand by up to `distance` rows, until `count` have left their slots.
  void sweep(int64_t distance, int64_t count, FunctionRef<bool(Home&)> leaves);
  void write_out(std::span<const int64_t> rows);
  void shrink_to(int64_t height);

  TableContents& table_;
  RowLog log_;
  GrowingArray homes_;
  GrowingArray ids_;
  std::vector<uint32_t> free_slots_;
  int64_t height_;
  int64_t hand_ = 0;
  int64_t misses_ = 0;
  uint32_t calls_ = 0;
};

}  // namespace tables
}  // namespace umiak
