#pragma once

#include <list>
#include <map>
#include <set>

#include "umiak/core/array.h"
#include "umiak/core/function_ref.h"
#include "umiak/tables/files/layout.h"
#include "umiak/tables/spill/direct_file.h"

namespace umiak {

/// Contiguous matrices of one height, by the name of the table's column.
using Columns = std::map<std::string, Array>;

namespace tables {

/// Rows on a disk, each with its state as one record. A record has a positive address, and is never
/// overwritten, so a failed write harms nothing and a forked process reads on.
///
/// Records go to the newest file. Another begins when the columns change or half of that is dead.
/// The log is compacted by its owner, who appends the records of older files anew.
class RowLog {
 public:
  /// Throws if it can make no file there.
  explicit RowLog(std::string directory);

  /// Makes a record of each line, and returns their addresses.
  std::vector<int64_t> append(const Columns& columns);

  /// Gives `take` some of the records at a time, with their positions among the addresses. They
  /// have the columns that they were written with, but for those dropped since.
  void read(std::span<const int64_t> addresses,
            FunctionRef<void(std::span<const int64_t> positions, Columns records)> take) const;

  /// Says that a record will not be read again.
  void release(int64_t address);

  void drop_column(const std::string& name);

  /// Whether a record lies in an older file.
  bool is_old(int64_t address) const { return address < segments_.back().start; }

 private:
  struct Segment {
    Segment(const std::string& directory, int64_t first, std::vector<Field> own);

    DirectFile file;
    /// The address of its first byte.
    int64_t start;
    std::vector<Field> fields;
    std::set<std::string> dropped;
    int64_t record_size;
    int64_t live = 0;
  };

  /// An address, and its position among those asked for.
  using Wanted = std::pair<int64_t, int64_t>;

  Segment& segment_for(const std::vector<Field>& fields);

  /// Reads the first of the sorted addresses, as many as a buffer takes.
  static Columns read_some(const Segment& segment, std::span<const Wanted> wanted);

  std::string directory_;
  std::list<Segment> segments_;
};

}  // namespace tables
}  // namespace umiak
