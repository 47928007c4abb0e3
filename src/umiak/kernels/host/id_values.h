#pragma once

// What follows from an id alone. It runs on the host, where the ids are.

#include <span>

#include "umiak/core/array.h"

namespace umiak::host {

/// int64 [ids]: which of `count` shards each id belongs to.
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
