#pragma once

#include <cstdint>

namespace umiak {

/// Ids often differ only in a few high or low bits. An index places by the high bits of this, so
/// the remainders are free to choose a shard. Checkpoints rely on that choice.
constexpr uint64_t mix_id(int64_t id) {
  constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  auto bits = static_cast<uint64_t>(id);
  bits = (bits ^ (bits >> 32)) * kGolden;
  bits = (bits ^ (bits >> 29)) * kGolden;
  return bits ^ (bits >> 32);
}

/// An entry of an index: the high half of an id's hash, which is its tag, above its row plus one.
/// Zero is a free entry. A tag alone gives an entry's place, so an index grows without reading ids.
struct IndexEntry {
  uint64_t bits = 0;

  static constexpr uint32_t tag_of(int64_t id) { return static_cast<uint32_t>(mix_id(id) >> 32); }
  static constexpr IndexEntry of(uint32_t tag, int64_t row) {
    return {uint64_t{tag} << 32 | static_cast<uint64_t>(row + 1)};
  }

  /// Where the search for a tag starts, among at most 2^32 entries.
  static constexpr int64_t home_of(uint32_t tag, int64_t entries) {
    return static_cast<int64_t>(tag * static_cast<uint64_t>(entries) >> 32);
  }

  constexpr bool is_free() const { return bits == 0; }
  constexpr uint32_t tag() const { return static_cast<uint32_t>(bits >> 32); }
  constexpr int64_t row() const { return int64_t{static_cast<uint32_t>(bits)} - 1; }
};

}  // namespace umiak
