#include "umiak/tables/files/versions.h"

#include <algorithm>
#include <numeric>

namespace umiak::tables {
namespace {

namespace fs = std::filesystem;

fs::path path_of(const fs::path& folder, const std::string& stamp, int64_t shard) {
  return folder / (stamp + "-" + std::to_string(shard) + ".pdrows");
}

/// `delta` is the file that needs it, if any.
TableFile open_named(const fs::path& folder, const std::string& stamp, int64_t shard,
                     const fs::path& delta = {}) {
  const fs::path path = path_of(folder, stamp, shard);
  const Check of_delta{delta.native()};
  std::error_code error;
  of_delta.value(delta.empty() || fs::exists(path, error) || error, "it is a delta on version ",
                 stamp, ", which is not in its folder");
  TableFile file(path);
  const Description& found = file.description();
  of_delta.value(delta.empty() || found.version.stamp == stamp, "it is a delta on version ", stamp,
                 ", and the file of that name holds version ", found.version.stamp);
  file.check().value(found.version.stamp == stamp && found.shard == shard, "it holds shard ",
                     found.shard, " of version ", found.version.stamp, ", under another's name");
  return file;
}

}  // namespace

bool Shard::meets(const Shard& other) const {
  return (number - other.number) % std::gcd(count, other.count) == 0;
}

std::vector<Version> versions_up_to(const fs::path& folder, const std::string& stamp) {
  Check{folder.native()}.value(is_stamp(stamp), "it is damaged: it names no version");
  std::vector<Version> versions{open_named(folder, stamp, 0).description().version};
  while (!versions.back().base.empty()) {
    const fs::path delta = path_of(folder, versions.back().stamp, 0);
    const std::string base = versions.back().base;
    Check{delta.native()}.value(std::ranges::count(versions, base, &Version::stamp) == 0,
                                "it is damaged: it is a delta on itself");
    versions.push_back(open_named(folder, base, 0, delta).description().version);
  }
  std::ranges::reverse(versions);
  return versions;
}

TableFile open_shard(const fs::path& folder, const Version& version, int64_t shard) {
  TableFile file = open_named(folder, version.stamp, shard);
  file.check().value(file.description().version == version,
                     "it is damaged: its base or its number of shards is not that of shard 0");
  return file;
}

}  // namespace umiak::tables
