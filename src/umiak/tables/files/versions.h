#pragma once

// A folder holds a file for each shard of each version. A delta names the version before it.

#include "umiak/kernels/host/id_values.h"
#include "umiak/tables/files/table_file.h"

namespace umiak::tables {

/// One of `count` parts of the ids.
struct Shard {
  int64_t number = 0;
  int64_t count = 1;

  bool holds(int64_t id) const { return host::shard_of(id, count) == number; }

  /// Whether the two can have an id in common.
  bool meets(const Shard& other) const;
};

/// The versions that make up the one with this stamp: a whole one, and then each delta in turn.
/// Throws, naming the delta, if its base is not there.
std::vector<Version> versions_up_to(const std::filesystem::path& folder, const std::string& stamp);

/// Throws if the file of that name is of another version or shard.
TableFile open_shard(const std::filesystem::path& folder, const Version& version, int64_t shard);

}  // namespace umiak::tables
