#pragma once

// Comparisons of one sequence of ids with another.

#include <cstdint>
#include <span>
#include <vector>

namespace umiak::host {

/// The fewest insertions, deletions and replacements that turn one into the other.
int64_t edit_distance(std::span<const int64_t> first, std::span<const int64_t> second);

/// A label is `type * tags + tag`, and the one after the last type's lies outside all chunks. The
/// tags of each scheme are in the order of its letters, without O. Plain has only I, so a
/// chunk is a run of one type.
enum class ChunkScheme : uint8_t { Plain, Iob, Ioe, Iobes };

struct Chunk {
  int64_t begin;
  int64_t end;
  int64_t type;

  friend auto operator<=>(const Chunk&, const Chunk&) = default;
};

/// The chunks in order. Throws if a label is out of range.
std::vector<Chunk> find_chunks(std::span<const int64_t> labels, ChunkScheme scheme, int64_t types);

}  // namespace umiak::host
