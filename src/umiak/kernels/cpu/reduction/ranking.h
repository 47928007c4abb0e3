#pragma once

// Selecting and sorting by integer keys, for int32_t and int64_t.

#include <cstdint>
#include <span>
#include <vector>

namespace umiak::cpu {

template <class Key>
struct Entry {
  Key key;
  Key position;
};

/// Entries, of which those with equal keys are in the order of their positions, and room to work
/// that is reused from row to row.
template <class Key>
struct Ranking {
  std::vector<Entry<Key>> entries;
  std::vector<Entry<Key>> spare;
  std::vector<Key> keys;

  /// Drops all but the `k` with the smallest keys, the earliest among equals.
  void keep_best(int64_t k);

  /// Sorts many by key. Equal keys stay in the order of their positions.
  void sort();
};

/// The key that sorting would put at `index`. It leaves `keys` in any order.
template <class Key>
Key nth_key(std::span<Key> keys, int64_t index);

}  // namespace umiak::cpu
