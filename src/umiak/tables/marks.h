#pragma once

// What has changed in a table since each of its marks. Training only sets a flag in the records
// that it reads anyway; the next mark hands those flags to the earlier ones, and clears them.

#include <array>

#include "umiak/tables/embedding_table.h"

namespace umiak {

struct TableMark {
  /// For each part, the rows that changed between this mark and the latest.
  std::array<std::vector<bool>, 2> changed;
  bool have_all_rows_changed = false;
  std::vector<int64_t> forgotten;

  bool has_changed(EmbeddingTable::Part part, int64_t row, Usage usage) const;
};

class Marks {
 public:
  std::shared_ptr<TableMark> add(TableContents& table);

  bool has_any() const;
  bool has(const TableMark& mark) const;
  void note_all_changed();

  /// Hands the ids that the rosters have forgotten to every mark.
  void collect_forgotten(TableContents& table);

 private:
  std::vector<std::shared_ptr<TableMark>> living() const;

  std::vector<std::weak_ptr<TableMark>> marks_;
};

}  // namespace umiak
