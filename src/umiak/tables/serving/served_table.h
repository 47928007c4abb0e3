#pragma once

#include <deque>

#include "umiak/tables/files/versions.h"
#include "umiak/tables/serving/served_file.h"

namespace umiak::tables {

class ServedTable;
using ServedTables = std::vector<std::shared_ptr<const ServedTable>>;

/// One version of an exported table, read from mapped files that processes share. It never changes,
/// and any number of threads may read it.
class ServedTable {
 public:
  /// The shards of a version.
  using Files = std::deque<ServedFile>;

  /// To take the place of `earlier` tables, it shares the files that they have in common. It then
  /// verifies the others at once, so that damage stops the change and not a request.
  ServedTable(const std::filesystem::path& folder, const std::string& stamp,
              const ServedTables& earlier = {});

  const RowCodec& codec() const { return versions_[0]->front().codec(); }

  /// The newest first.
  const std::vector<std::shared_ptr<const Files>>& versions() const { return versions_; }

  /// Gives each id's record, or null if it has no row.
  void find(std::span<const int64_t> ids, const std::byte** records) const;

  /// Fills a line of `codec().dtype` for each id: its row, or zeros.
  void read(std::span<const int64_t> ids, std::byte* rows) const;

 private:
  std::vector<std::shared_ptr<const Files>> versions_;
};

}  // namespace umiak::tables
