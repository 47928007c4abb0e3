#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "umiak/core/function_ref.h"

namespace umiak::cpu {

/// One of `count` disjoint sets of destinations. Threads that each scan all the indices, and take
/// those of their own share in order, give the result of one thread without any locks.
///
/// Membership goes by a hash, so that ids crowded into one range still spread over the shares.
struct Share {
  int64_t which = 0;
  int64_t count = 1;
};

/// Calls `body` with each of `wanted` shares, on a thread of its own, or with as many as there are
/// threads.
void for_shares(int64_t wanted, FunctionRef<void(Share)> body);

/// Finds a share's own among a batch of keys.
class Picker {
 public:
  static constexpr int64_t kBatch = 2048;

  /// A key's destination is `key * scale >> shift`.
  explicit Picker(Share share, int64_t scale = 1, int shift = 0)
      : share_(share), scale_(scale), shift_(shift) {}

  /// The positions, in rising order, of those among at most kBatch keys. They last until the next
  /// call.
  std::span<const uint32_t> pick(const int64_t* keys, int64_t count);

 private:
  /// Room for a whole vector after the last pick.
  static constexpr int64_t kSlack = 16;

  Share share_;
  int64_t scale_;
  int shift_;
  std::array<uint32_t, kBatch + kSlack> picks_;
};

}  // namespace umiak::cpu
