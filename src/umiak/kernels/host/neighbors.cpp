#include "umiak/kernels/host/neighbors.h"

#include <algorithm>
#include <utility>

namespace umiak::host {
namespace {

/// The first steps of a Fisher-Yates shuffle, which are then undone. So a draw costs by its own
/// length, however many there are to draw from.
class Urn {
 public:
  void draw(int64_t first, size_t among, size_t count, RandomStream stream,
            std::vector<int64_t>& out) {
    while (order_.size() < among) order_.push_back(std::ssize(order_));
    swaps_.clear();
    for (size_t i = 0; i < count; ++i) {
      const auto bits = stream.block(out.size());
      swaps_.push_back(i + (uint64_t{bits[0]} << 32 | bits[1]) % (among - i));
      std::swap(order_[i], order_[swaps_[i]]);
      out.push_back(first + order_[i]);
    }
    for (size_t i = count; i-- > 0;) std::swap(order_[i], order_[swaps_[i]]);
  }

 private:
  std::vector<int64_t> order_;
  std::vector<size_t> swaps_;
};

}  // namespace

DrawnEdges draw_edges(const Check& check, std::span<const int64_t> starts, int64_t edge_count,
                      std::span<const int64_t> nodes, int64_t limit, RandomStream stream) {
  DrawnEdges drawn;
  Urn urn;
  const int64_t node_count = std::max<int64_t>(std::ssize(starts) - 1, 0);
  for (const int64_t node : nodes) {
    check.index(node >= 0 && node < node_count, "node ", node, " is out of range for ", node_count,
                " nodes");
    const int64_t first = starts[static_cast<size_t>(node)];
    const int64_t end = starts[static_cast<size_t>(node) + 1];
    check.value(0 <= first && first <= end && end <= edge_count, "colptr gives node ", node,
                " the edges from ", first, " to ", end, ", of ", edge_count);
    drawn.counts.push_back(std::min(end - first, limit));
    if (end - first > limit) {
      urn.draw(first, static_cast<size_t>(end - first), static_cast<size_t>(limit), stream,
               drawn.positions);
    } else {
      for (int64_t position = first; position < end; ++position)
        drawn.positions.push_back(position);
    }
  }
  return drawn;
}

}  // namespace umiak::host
