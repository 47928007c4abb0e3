#pragma once

// Pairs the entries of a sparse convolution's input with the places of its output.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace umiak::host {

struct Rulebook {
  /// The pairs of each of the kernel's elements in turn.
  std::vector<int64_t> sources;
  std::vector<int64_t> targets;
  std::vector<int64_t> counts;
};

/// For each axis, `shares` has a row for each of the kernel's taps and a column for each of
/// `entries`: what that axis adds to the target's row-major position, or -1 if there is no target.
///
/// With `sites`, which rise as the entries do, only those positions count, and a target is its
/// number among them.
Rulebook make_rulebook(std::span<const std::span<const int64_t>> shares, size_t entries,
                       std::optional<std::span<const int64_t>> sites);

}  // namespace umiak::host
