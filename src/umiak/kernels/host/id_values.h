#pragma once

// What follows from an id alone. It runs on the host, where the ids are.

#include <span>

#include "umiak/core/array.h"
#include "umiak/core/id_hash.h"

namespace umiak::host {

/// Which of `count` shards an id belongs to. Stored tables rely on it.
constexpr int64_t shard_of(int64_t id, int64_t count) {
  return static_cast<uint32_t>(mix_id(id)) % static_cast<uint32_t>(count);
}

/// int64 [ids]: that of each.
Array shards_of(std::span<const int64_t> ids, int64_t count);

/// A batch of ids as their shards are asked for them.
struct Requests {
  /// int64 [distinct ids, 2]: each id and how often it came, shard by shard.
  Array lines;
  /// int64 [ids]: the line of each.
  Array places;
  /// int64 [count]: how many lines each shard has.
  Array lengths;
};

Requests request_ids(std::span<const int64_t> ids, int64_t count);

}  // namespace umiak::host
