#pragma once

// What lies behind an EmbeddingTable's lock.

#include "umiak/core/gpu.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/growing_array.h"
#include "umiak/tables/embedding_table.h"
#include "umiak/tables/marks.h"

namespace umiak {

inline constexpr Check kTableCheck{"HashEmbedding"};

/// A thread that holds the lock may wait for a GPU, and needs Python's lock to go on afterwards. So
/// one that has to wait for it does so as for a GPU, without Python's.
inline std::unique_lock<std::mutex> table_lock(std::mutex& mutex) {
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

  /// A copy on another place, with those rows.
  std::unique_ptr<TableContents> moved(Place to, const Array& values);

  /// Gives rows to the ids at those positions, as `Roster::add` does, with their first values.
  /// The caller writes the rows themselves, and the state, that `given` has.
  IdRows add(const IdRows& batch, const Array& positions, const TableBlock& given = {});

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
  Marks marks;
  int64_t steps = 0;
  int64_t generation = 0;
  /// That of the rows' storage, after the last write that the table knows of.
  int64_t version = 0;
};

}  // namespace umiak
