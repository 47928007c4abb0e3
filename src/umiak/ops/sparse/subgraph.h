#pragma once

// The part of a large graph that one batch of nodes needs.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Up to `limit` distinct neighbours of each of `nodes`, or all for a negative limit; how many each
/// got, as int32; and, if `edge_ids` is defined, the ids of those edges. The neighbours of node n
/// are `neighbors[starts[n]:starts[n + 1]]`.
Tensors sample_neighbors(const Tensor& neighbors, const Tensor& starts, const Tensor& nodes,
                         int64_t limit, const Tensor& edge_ids = {});

/// Numbers the distinct `nodes` from 0, and after them their other neighbours as they first occur.
/// Returns the edges' sources and targets in those numbers, and the node of each number.
Tensors reindex_graph(const Tensor& nodes, const Tensor& neighbors, const Tensor& counts);

}  // namespace umiak
