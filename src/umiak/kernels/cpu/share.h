#pragma once

#include <cstdint>

namespace umiak::cpu {

/// One of `count` disjoint sets of destinations. Threads that each scan all the indices, and take
/// those of their own share in order, give the result of one thread without any locks.
struct Share {
  int64_t which = 0;
  int64_t count = 1;

  /// Goes by a hash, so that ids crowded into one range still spread over the shares.
  bool has(int64_t key) const {
    const uint64_t hash = (static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15U) >> 32;
    return static_cast<int64_t>((hash * static_cast<uint64_t>(count)) >> 32) == which;
  }
};

}  // namespace umiak::cpu
