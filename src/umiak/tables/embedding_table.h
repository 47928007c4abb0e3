#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "umiak/core/function_ref.h"
#include "umiak/kernels/tables.h"

namespace umiak {

struct TableSettings {
  /// What a program calls it.
  std::string name;
  int64_t width = 1;
  DType dtype = DType::Float32;
  FirstRows first_rows;
  /// The id that reads as zeros and never gets a row.
  std::optional<int64_t> padding_id;
  /// An id is a candidate, without a row, until training has seen it this often.
  int64_t admit_after = 1;
  /// The chance that a step takes notice of an id that has no row.
  double admit_probability = 1;
  /// An id is forgotten when this many steps pass without it.
  std::optional<int64_t> max_age;
  /// The most ids that have a row, and the most candidates.
  std::optional<int64_t> capacity;
  std::optional<int64_t> max_candidates;
  Eviction eviction = Eviction::Age;
  /// Unless it is empty the table is spilled: the rows and state beyond `cache_bytes` lie in
  /// nameless files in this folder, and the rest on the host.
  std::string directory;
  int64_t cache_bytes = int64_t{1} << 30;
};

/// An optimizer's values for each row.
struct StateColumn {
  int64_t width = 1;
  DType dtype = DType::Float32;
  /// What a new row's values are. Without one, they are a copy of the row.
  std::optional<double> first = 0;
};

/// Some of a table's ids, in contiguous arrays on the host with one line for each.
struct TableBlock {
  /// The three are int64 vectors.
  Array ids;
  /// How often a candidate was seen, or in how many steps an id with a row was.
  Array sightings;
  /// The number of the step in which each was last seen.
  Array seen;
  /// [ids, width]. Candidates have neither rows nor state, and this then has no data.
  Array rows;
  std::map<std::string, Array> state;
};

/// A moment in a table's life. The table tracks its changes for as long as the mark lives.
struct TableMark;

/// Which ids a walk reads.
struct TableFilter {
  /// Those that have changed since.
  const TableMark* since = nullptr;
  /// Unless it is empty, whether each row is wanted. It does not apply to candidates.
  std::span<const bool> rows;
};

struct TableContents;

/// Gives each 64-bit id a row and the optimizer's state for it. All lie on one place, with the
/// index. Row 0 is zero, and stands for every id without a row. Any thread may call any method.
class EmbeddingTable : public std::enable_shared_from_this<EmbeddingTable> {
 public:
  /// The name of the rows themselves, among those of the columns of state.
  static constexpr const char* kRows = "";

  explicit EmbeddingTable(TableSettings settings, Place place = {});
  EmbeddingTable(const EmbeddingTable&) = delete;
  EmbeddingTable& operator=(const EmbeddingTable&) = delete;
  ~EmbeddingTable();

  /// No other table of the process has the same.
  int64_t serial() const { return serial_; }

  TableSettings settings() const;
  Place place() const;
  bool is_spilled() const;

  /// How many ids have a row, and how many wait for one.
  int64_t size() const;
  int64_t candidate_count() const;

  /// How many optimizer steps it has taken.
  int64_t steps() const;
  void set_steps(int64_t steps);

  // Training. None of these waits for a GPU. Ids and rows are contiguous int64 on the table's
  // place.

  /// The row of each id.
  Array find(const Array& ids);

  /// The same, and those that have a row count as seen.
  Array touch(const Array& ids);

  /// The same, after counting `counts[i]` sightings of `ids[i]`, or one if that has no data, and
  /// giving rows to those that are due.
  Array admit(const Array& ids, const Array& counts = {});

  /// Counts a step that changed those rows or, if that has no data, all. Evicts by `max_age`.
  void end_step(const Array& rows);

  /// Rises whenever a step ends, or an id that was seen in this step may have lost its row.
  int64_t generation() const;

  /// [height, width], on the table's own memory. Some rows are spare. The height only falls when
  /// the contents are replaced. A spilled table gives only their shape, as zeros.
  Array rows();

  /// Calls `read` with a matrix that has those rows, and with the line of each there.
  void with_rows(const Array& rows,
                 FunctionRef<void(const Array& values, const Array& lines)> read);

  /// Takes a copy of rows of that shape, and moves to their place and dtype.
  void set_rows(const Array& rows);

  /// A spilled table stays on the host.
  void move_to(Place place);

  void cast(DType dtype);

  // The table's own memory, in which an optimizer steps. Each row has a slot there, which is the
  // row's number unless the table is spilled.

  /// Returns the slots of rows on the host. They last until the next lookup, and other threads
  /// wait until this one calls `release`.
  Array hold(const Array& rows);
  void release();

  /// [slots, the column's width].
  Array memory(const std::string& name);

  /// int64 [slots]: a strided view of the id in each slot, which means nothing for a spare one.
  Array slot_ids();

  /// How many rows it has had to fetch from the disk.
  int64_t misses() const;

  // The optimizer's state.

  /// Gives every row its first values. Replaces a column of that name.
  void add_state(const std::string& name, const StateColumn& column);
  void drop_state(const std::string& name);
  std::map<std::string, StateColumn> state_columns() const;

  /// Up to `count` rows of a column from `first` on. They are a copy if the table is spilled.
  Array column(const std::string& name, int64_t first, int64_t count);

  /// Overwrites the state of the rows from `first` on. No mark takes note.
  void set_state(const std::string& name, int64_t first, const Array& values);

  // Blocks of ids.

  enum class Part : uint8_t { Rows, Candidates };

  /// A walk reads the positions below this, a range at a time.
  int64_t extent(Part part) const;

  /// The ids at `count` positions from `first`, which may be none, with the named state. With a
  /// filter, only those that pass it.
  TableBlock read(Part part, int64_t first, int64_t count, const std::vector<std::string>& state,
                  const TableFilter& filter = {});

  /// Says that about so many new ids will be inserted with their rows.
  void expect(int64_t count);

  /// Adds or overwrites ids, of which none may come twice. Values are cast to the table's dtypes,
  /// and a new id's state that the block lacks starts afresh. Without `sightings` and `seen`, they
  /// count as seen now. Throws, and changes nothing, if they do not fit the capacity.
  void insert(const TableBlock& block);

  /// Forgets the ids and clears their rows and state. Returns how many had a row.
  int64_t erase(const Array& ids);

  std::shared_ptr<TableMark> mark();

  /// The ids to erase from the table as it was at the mark, before inserting what `read` gives for
  /// that mark. Nothing if the contents have been replaced since, so that only a whole walk will
  /// do.
  std::optional<Array> erased_since(const TableMark& mark);

  // The whole.

  /// int64 [ids, 4]: each id, its row or else minus its sightings, when it was last seen, and in
  /// how many steps.
  Array entries();

  /// Gives a new table those entries, whose last column may be absent, and their rows.
  void restore(const Array& entries, const Array& rows);

  /// Takes the contents and steps of a table of the same settings, which is left empty. Each id
  /// keeps the state for which `other` has no column.
  void replace(EmbeddingTable& other);

 private:
  int64_t serial_;
  mutable std::recursive_mutex mutex_;
  std::unique_ptr<TableContents> contents_;
};

}  // namespace umiak
