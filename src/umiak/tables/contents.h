#pragma once

// What lies behind an EmbeddingTable's lock.

#include "umiak/core/gpu.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/growing_array.h"
#include "umiak/tables/embedding_table.h"
#include "umiak/tables/marks.h"
#include "umiak/tables/spill/row_cache.h"

namespace umiak {

inline constexpr Check kTableCheck{"HashEmbedding"};

/// A thread that holds the lock may wait for a GPU, and needs Python's lock to go on afterwards. So
/// one that has to wait for it does so as for a GPU, without Python's.
inline std::unique_lock<std::recursive_mutex> table_lock(std::recursive_mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) gpu_settings.run_wait([&] { lock.lock(); });
  return lock;
}

struct TableContents {
  struct Column {
    StateColumn kind;
    GrowingArray values;
  };

  /// An empty table.
  TableContents(TableSettings given, Place wanted);

  Roster& roster(EmbeddingTable::Part part) const {
    return part == EmbeddingTable::Part::Rows ? *members : *candidates;
  }
  RosterSettings roster_settings(EmbeddingTable::Part part) const;
  int64_t height() const { return members->height(); }
  uint32_t now() const { return static_cast<uint32_t>(steps); }

  GrowingArray new_array(int64_t width, DType dtype) const;
  void add_column(const std::string& name, const StateColumn& kind);
  Column& column(const std::string& name);

  /// Those of all columns, with `kRows`.
  std::vector<std::string> names() const;

  /// Gives the zeros of new state the values that it starts with for those rows.
  void start(const StateColumn& kind, const Array& own_rows, const Array& zeros) const;

  // Slots, which are the lines of `rows` and the columns. See RowCache.

  int64_t slot_count() const { return cache ? cache->height() : height(); }
  Array memory(const std::string& name);
  void reserve(int64_t slots);
  Array fetch(const Array& which, int64_t spare = 0) const {
    return cache ? cache->fetch(which, spare) : which;
  }
  Array slots_of(const Array& which) const { return cache ? cache->slots_of(which) : which; }

  /// Gathers and scatters the lines of a matrix on the table's place.
  Array take(const Array& matrix, const Array& lines) const;
  void put(const Array& matrix, const Array& lines, const Array& values) const;

  // Values by row, wherever they lie. Those of a range may be views.

  Columns read(const Array& which, const std::vector<std::string>& wanted);
  void write(const Array& which, const Columns& values);
  Columns read_range(int64_t first, int64_t count, const std::vector<std::string>& wanted);
  void write_range(int64_t first, const Columns& values);

  /// A copy on another place and of that dtype, with other rows if `values` has data.
  std::unique_ptr<TableContents> moved(Place to, DType dtype, const Array& values = {});

  /// Gives rows to the ids at those positions, as `Roster::add` does, with their first values.
  /// The caller writes the rows themselves, and the state, that `given` has. `fetch` must have left
  /// room for them.
  void add(const IdRows& batch, const Array& positions, const TableBlock& given = {});

  /// Zeroes the rows and their state.
  void clear(const Array& which);

  /// Learns whether somebody has written to the rows through a tensor.
  void notice_writes();

  /// Takes the writes so far as known, and makes sure that row 0 is zero.
  void accept_writes();

  /// Must come before the table's own writes.
  void prepare_write();

  TableSettings settings;
  Place place;
  const Backend& on;
  const TableKernels& kernels;
  std::unique_ptr<Roster> members;
  std::unique_ptr<Roster> candidates;
  GrowingArray rows;
  std::map<std::string, Column> columns;
  /// Null unless the table is spilled.
  std::unique_ptr<tables::RowCache> cache;
  Marks marks;
  int64_t steps = 0;
  int64_t generation = 0;
  /// That of the rows' storage, after the last write that the table knows of.
  int64_t version = 0;
};

}  // namespace umiak
