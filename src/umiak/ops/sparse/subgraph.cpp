#include "umiak/ops/sparse/subgraph.h"

#include "umiak/core/host_vector.h"
#include "umiak/dispatch/call.h"
#include "umiak/kernels/host/neighbors.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// Returns the positions of the drawn edges, and their number for each node.
struct DrawEdges {
  static constexpr std::string_view name = "sample_neighbors";
  int64_t limit;
  UMIAK_FIELDS(limit)

  static Specs infer(const Tensor& /*neighbors*/, const Tensor& /*starts*/, const Tensor& nodes) {
    return {{{kUnknown}, DType::Int64}, {nodes.shape(), DType::Int32}};
  }

  Arrays make(const Backend& on, const Array& neighbors, const Array& starts,
              const Array& nodes) const {
    const host::DrawnEdges drawn =
        host::draw_edges(Check{name}, integers_of(on_host(starts, DType::Int64)), neighbors.size(),
                         integers_of(on_host(nodes, DType::Int64)), limit < 0 ? INT64_MAX : limit,
                         reserve_random_stream());
    return {to_place(host_vector(drawn.positions), nodes.place()),
            on.copy_of(to_place(host_vector(drawn.counts), nodes.place()), DType::Int32)};
  }
};

struct Reindex {
  static constexpr std::string_view name = "reindex_graph";

  static Specs infer(const Tensor& nodes, const Tensor& neighbors, const Tensor& counts) {
    Check{name}.value(agree(nodes.shape(), counts.shape()), "needs a count for each of ",
                      nodes.shape(0), " nodes, got ", counts.shape(0));
    Check{name}.value(nodes.dtype() == neighbors.dtype(), "the nodes are ", nodes.dtype(),
                      " and their neighbours ", neighbors.dtype());
    return {neighbors.spec(), neighbors.spec(), {{kUnknown}, nodes.dtype()}};
  }

  static Tensors expand(const Tensor& nodes, const Tensor& neighbors, const Tensor& counts) {
    const Check check{name};
    const int64_t total = sum(counts).item().integer();
    check.value(total == neighbors.size(), "the counts add up to ", total, ", for ",
                neighbors.size(), " neighbours");
    const Unique distinct = unique(concat(Tensors{nodes, neighbors}, 0));
    const Tensor by_arrival = sort(distinct.index).indices;
    const Tensor numbers = cast(gather(sort(by_arrival).indices, distinct.inverse), nodes.dtype());
    const Tensor own = arange(0, nodes.size(), 1, nodes.dtype());
    check.value(equal_all(narrow(numbers, 0, 0, nodes.size()), own).item().integer() != 0,
                "a node is given twice");
    return {narrow(numbers, 0, nodes.size(), total), repeat_interleave(own, counts, 0),
            gather(distinct.values, by_arrival)};
  }
};

}  // namespace

Tensors sample_neighbors(const Tensor& neighbors, const Tensor& starts, const Tensor& nodes,
                         int64_t limit, const Tensor& edge_ids) {
  const Check check{DrawEdges::name};
  const Tensor all = id_vector(check, neighbors);
  const Tensors drawn =
      call(DrawEdges{limit}, all, id_vector(check, starts), id_vector(check, nodes));
  Tensors out{gather(all, drawn[0]), drawn[1]};
  if (!edge_ids.defined()) return out;
  const Tensor ids = id_vector(check, edge_ids);
  check.value(agree(ids.shape(), all.shape()), "needs an id for each of ", all.shape(0),
              " edges, got ", ids.shape(0));
  out.push_back(gather(ids, drawn[0]));
  return out;
}

Tensors reindex_graph(const Tensor& nodes, const Tensor& neighbors, const Tensor& counts) {
  const Check check{Reindex::name};
  return call(Reindex{}, id_vector(check, nodes), id_vector(check, neighbors),
              id_vector(check, counts));
}

}  // namespace umiak
