#include "umiak/ops/sparse/geometric.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/sparse/subgraph.h"
#include "umiak/schema/operands.h"

namespace umiak::schema {
namespace {

Edges edges_of(Op op) { return {op.dense("SrcIndex"), op.dense("DstIndex")}; }

Pool pool_of(Op op, std::string_view attribute) {
  return operators::choice<Pool>(op, attribute, "SUM MEAN MAX MIN");
}

BinaryOp message_of(Op op) {
  return operators::choice(op, "message_op", "ADD MUL") == 0 ? BinaryOp::Add : BinaryOp::Multiply;
}

Tensor receive_rows(Op op) {
  return computed::send_u_recv(op.dense("X"), edges_of(op), pool_of(op, "reduce_op"),
                               integer_or_variable(op, "out_size", true));
}

Tensor receive_messages(Op op) {
  return computed::send_ue_recv(op.dense("X"), op.dense("Y"), edges_of(op), message_of(op),
                                pool_of(op, "reduce_op"),
                                integer_or_variable(op, "out_size", true));
}

Tensor make_messages(Op op) {
  return send_uv(op.dense("X"), op.dense("Y"), edges_of(op), message_of(op));
}

Tensor pool_by_id(Op op) {
  return pool_segments(op.dense("X"), op.dense("SegmentIds"), pool_of(op, "pooltype"));
}

// The buffers of these two are scratch memory for Paddle's GPU kernels, and enter no result.
Tensors reindex(Op op) {
  return reindex_graph(op.dense("X"), op.dense("Neighbors"), op.dense("Count"));
}

Tensors sample(Op op) {
  const bool with_ids = op.flag("return_eids");
  Tensors found =
      sample_neighbors(op.dense("Row"), op.dense("Colptr"), op.dense("X"),
                       op.integer("sample_size"), with_ids ? op.dense("Eids") : Tensor());
  if (!with_ids) found.push_back(zeros({{0}, found[0].dtype()}));
  return found;
}

}  // namespace

Rows geometric_rows() {
  return {
      {"send_u_recv",
       "(Tensor x, Tensor src_index, Tensor dst_index, str reduce_op, IntArray out_size) -> out, "
       "dst_count",
       {.intermediate = "dst_count", .body = receive_rows}},
      {"send_ue_recv",
       "(Tensor x, Tensor y, Tensor src_index, Tensor dst_index, str message_op, str reduce_op, "
       "IntArray out_size) -> out, dst_count",
       {.intermediate = "dst_count", .body = receive_messages}},
      {"send_uv",
       "(Tensor x, Tensor y, Tensor src_index, Tensor dst_index, str message_op) -> out",
       {.body = make_messages}},
      {"reindex_graph",
       "(Tensor x, Tensor neighbors, Tensor count, Tensor? hashtable_value, Tensor? "
       "hashtable_index) -> reindex_src, reindex_dst, out_nodes",
       {.body = reindex}},
      {"graph_sample_neighbors",
       "(Tensor row, Tensor colptr, Tensor x, Tensor? eids, Tensor? perm_buffer, int sample_size, "
       "bool return_eids, bool flag_perm_buffer) -> out, out_count, out_eids",
       {.body = sample}},
      {"segment_pool",
       "(Tensor x, Tensor segment_ids, str pooltype) -> out, summed_ids",
       {.intermediate = "summed_ids", .body = pool_by_id}},
  };
}

}  // namespace umiak::schema
