#include "umiak/ops/sparse/geometric.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "umiak/ops/sparse/subgraph.h"

namespace umiak::python {
namespace {

constexpr std::array<std::pair<std::string_view, Pool>, 4> kPools{
    {{"sum", Pool::Sum}, {"mean", Pool::Mean}, {"max", Pool::Max}, {"min", Pool::Min}}};

Pool parse_pool(const Check& check, const std::string& name) {
  for (const auto& [known, pool] : kPools) {
    if (name == known) return pool;
  }
  check.fail(ErrorKind::Value, "reduce_op must be 'sum', 'mean', 'max' or 'min', got '", name, "'");
}

BinaryOp parse_message(const Check& check, const std::string& name) {
  if (name == "add") return BinaryOp::Add;
  if (name == "sub") return BinaryOp::Subtract;
  if (name == "mul") return BinaryOp::Multiply;
  check.value(name == "div", "message_op must be 'add', 'sub', 'mul' or 'div', got '", name, "'");
  return BinaryOp::Divide;
}

void define_messages(Api& api) {
  api.add(kGeometric,
          "send_u_recv(x, src_index, dst_index, reduce_op='sum', out_size=None, name=None)",
          "Returns, for each node, the pooled rows of `x` at the sources of its incoming edges. A "
          "node without any gets zeros.",
          [](const Tensor& x, const Tensor& sources, const Tensor& targets, const std::string& pool,
             const std::optional<Integer>& nodes) {
            return computed::send_u_recv(x, {sources, targets}, parse_pool({"send_u_recv"}, pool),
                                         nodes.value_or(Integer(0)));
          });
  api.add(
      kGeometric,
      "send_ue_recv(x, y, src_index, dst_index, message_op='add', reduce_op='sum', "
      "out_size=None, name=None)",
      "Returns `send_u_recv` of messages that combine a source's row with the edge's row of `y`.",
      [](const Tensor& x, const Tensor& y, const Tensor& sources, const Tensor& targets,
         const std::string& message, const std::string& pool, const std::optional<Integer>& nodes) {
        const Check check{"send_ue_recv"};
        return computed::send_ue_recv(x, y, {sources, targets}, parse_message(check, message),
                                      parse_pool(check, pool), nodes.value_or(Integer(0)));
      });
  api.add(kGeometric, "send_uv(x, y, src_index, dst_index, message_op='add', name=None)",
          "Returns, for each edge, its source's row of `x` combined with its target's row of `y`.",
          [](const Tensor& x, const Tensor& y, const Tensor& sources, const Tensor& targets,
             const std::string& message) {
            return send_uv(x, y, {sources, targets}, parse_message({"send_uv"}, message));
          });
  for (const auto& entry : kPools) {
    const std::string name(entry.first);
    api.add(kGeometric, "segment_" + name + "(data, segment_ids, name=None)",
            "Returns, for each id up to the largest, the " + name + " of the rows that have it.",
            [pool = entry.second](const Tensor& data, const Tensor& ids) {
              return pool_segments(data, ids, pool);
            });
  }
}

// The buffers are scratch memory for Paddle's GPU kernels, and do not enter any result.
void define_subgraphs(Api& api) {
  using Buffer = std::optional<Tensor>;
  api.add(
      kGeometric,
      "sample_neighbors(row, colptr, input_nodes, sample_size=-1, eids=None, "
      "return_eids=False, perm_buffer=None, name=None)",
      "Returns up to `sample_size` distinct neighbours of each node, their counts and, if asked, "
      "the edges' ids. Node n has the neighbours `row[colptr[n]:colptr[n + 1]]`.",
      [](const Tensor& row, const Tensor& starts, const Tensor& nodes, int64_t limit,
         const std::optional<Tensor>& ids, bool with_ids, const Buffer& /*permutation*/) {
        Check{"sample_neighbors"}.value(ids || !with_ids, "return_eids needs eids");
        return Tuple{sample_neighbors(row, starts, nodes, limit,
                                      with_ids ? ids.value_or(Tensor()) : Tensor())};
      });
  api.add(
      kGeometric,
      "reindex_graph(x, neighbors, count, value_buffer=None, index_buffer=None, name=None)",
      "Numbers the nodes `x` from 0, then their other neighbours. Returns the edges' sources and "
      "targets in those numbers, and the node of each number.",
      [](const Tensor& nodes, const Tensor& neighbors, const Tensor& counts,
         const Buffer& /*values*/,
         const Buffer& /*indices*/) { return Tuple{reindex_graph(nodes, neighbors, counts)}; });
}

const Family kGraphs([](Api& api) {
  define_messages(api);
  define_subgraphs(api);
});

}  // namespace
}  // namespace umiak::python
