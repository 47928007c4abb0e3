#pragma once

// Drawing among a node's edges. It follows pointers, and runs on the host for every device.

#include <cstdint>
#include <span>
#include <vector>

#include "umiak/core/error.h"
#include "umiak/core/generator.h"

namespace umiak::host {

struct DrawnEdges {
  /// Those of each node in turn.
  std::vector<int64_t> positions;
  std::vector<int64_t> counts;
};

/// Draws at most `limit` distinct edges of each of `nodes`. Node n has those of positions
/// [starts[n], starts[n + 1]) among `edge_count`; if it has no more than the limit, all in order.
DrawnEdges draw_edges(const Check& check, std::span<const int64_t> starts, int64_t edge_count,
                      std::span<const int64_t> nodes, int64_t limit, RandomStream stream);

}  // namespace umiak::host
