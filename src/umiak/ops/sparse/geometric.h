#pragma once

// Message passing on graphs that are given as lists of edges. Ids are not negative.

#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/elementwise.h"
#include "umiak/ops/computed/computable.h"

namespace umiak {

/// How the rows that meet at one id become one. An id that no row has gets zeros. The mean of
/// integers is truncated, and equal extremes share the gradient evenly.
enum class Pool : uint8_t { Sum, Mean, Max, Min };

inline std::string_view name_of(Pool which) {
  return std::array{"sum", "mean", "max", "min"}[static_cast<size_t>(which)];
}

struct Edges {
  Tensor sources;
  Tensor targets;
};

/// A row for each id up to the largest, pooled from the rows of `data` that have that id.
Tensor pool_segments(const Tensor& data, const Tensor& ids, Pool pool);

/// For each node, the pooled rows of `x` at the sources of its incoming edges. There are `nodes` of
/// them if that is positive, and otherwise as many as `x` has rows.
Tensor send_u_recv(const Tensor& x, const Edges& edges, Pool pool, int64_t nodes = 0);

/// The same for messages that `op` makes of a source's row and the edge's row of `y`. The two rows
/// broadcast, and have at least one axis.
Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op, Pool pool,
                    int64_t nodes = 0);

/// For each edge, `op` of its source's row of `x` and its target's row of `y`, broadcast likewise.
Tensor send_uv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op);

namespace computed {

Tensor send_u_recv(const Tensor& x, const Edges& edges, Pool pool, const Integer& nodes);
Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op, Pool pool,
                    const Integer& nodes);

}  // namespace computed
}  // namespace umiak
