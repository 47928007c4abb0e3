#pragma once

#include "umiak/tables/embedding_table.h"
#include "umiak/tables/serving/served_table.h"

namespace umiak::tables {

/// Writes one shard's file of a served table, with rows stored as `stored`. Throws
/// std::system_error if writing fails.
///
/// A delta has a `base`, and holds where the table differs from that. It is found by comparing, so
/// any process can write it, whatever the table has been through.
void write_served(int descriptor, EmbeddingTable& table, DType stored, const Version& version,
                  int64_t shard, const ServedTable* base);

}  // namespace umiak::tables
