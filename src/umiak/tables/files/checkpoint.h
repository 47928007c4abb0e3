#pragma once

// A table's ids, rows and optimizer state, to and from the files of a checkpoint.

#include "umiak/tables/embedding_table.h"
#include "umiak/tables/files/versions.h"

namespace umiak::tables {

/// The table's name for each column of state, by the optimizer's, which is the one that is stored.
using StateNames = std::map<std::string, std::string>;

/// Writes one shard's file. That of a delta holds what has changed since the filter's mark. Throws
/// std::system_error if writing fails.
void write_checkpoint(int descriptor, EmbeddingTable& table, const StateNames& state,
                      const Version& version, int64_t shard, const TableFilter& filter);

/// Gives an empty table its shard's ids, whatever shards wrote them. Throws, naming the file, if
/// one is damaged or does not fit the table. Stored state that `state` does not name is passed
/// over.
void read_checkpoint(const std::filesystem::path& folder, const std::string& stamp,
                     EmbeddingTable& table, const StateNames& state, const Shard& shard);

}  // namespace umiak::tables
