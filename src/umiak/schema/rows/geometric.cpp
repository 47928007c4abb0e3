#include "umiak/ops/sparse/geometric.h"

#include "umiak/named_ops/adapter.h"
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
      {"segment_pool",
       "(Tensor x, Tensor segment_ids, str pooltype) -> out, summed_ids",
       {.intermediate = "summed_ids", .body = pool_by_id}},
  };
}

}  // namespace umiak::schema
