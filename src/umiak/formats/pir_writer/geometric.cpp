// Message passing and segment pooling.

#include "umiak/ops/sparse/geometric.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// Paddle reads both lists of ids in one dtype.
Tensor ids_in(const Tensor& ids) { return cast(flatten(ids), DType::Int64); }

Tensor receive(const Call& call, std::string_view name, Inputs inputs, Settings settings,
               const Operand& nodes) {
  std::string pool = call.text("pool");
  for (char& letter : pool) letter = static_cast<char>(std::toupper(letter));
  settings.emplace_back("reduce_op", pool);
  inputs.emplace_back(vector_of(Numbers{nodes}));
  return emit_several(name, inputs, std::move(settings),
                      {call.out(), Spec{{kUnknown}, DType::Int32}})[0];
}

/// Each of the rows goes to the node of its id.
Tensor pool_rows(const Call& call, const Tensor& rows, const Tensor& ids, const Operand& nodes) {
  return receive(call, "send_u_recv", {rows, count_to(size_of(ids, 0)), ids}, {}, nodes);
}

Tensor write_send(const Call& call) {
  const Tensor& x = call.x();
  const Tensor sources = ids_in(call.inputs[1]);
  const Tensor targets = ids_in(call.inputs[2]);
  const Operand asked = call.number("out_size");
  if (!call.has("message")) return receive(call, "send_u_recv", {x, sources, targets}, {}, asked);

  const Tensor& y = call.inputs[3];
  const std::string& word = call.text("message");
  const bool is_plain = x.dtype() == y.dtype() && x.rank() == y.rank() && x.rank() > 1;
  if (is_plain && (word == "add" || word == "multiply")) {
    return receive(call, "send_ue_recv", {x, y, sources, targets},
                   {{"message_op", word == "add" ? "ADD" : "MUL"}}, asked);
  }
  constexpr std::array kMessages{BinaryOp::Add, BinaryOp::Subtract, BinaryOp::Multiply,
                                 BinaryOp::Divide};
  const auto* op = std::ranges::find(kMessages, word, [](BinaryOp one) { return name_of(one); });
  require(op != kMessages.end(), "its messages are made by " + word);
  const Tensor messages = send_uv(x, y, {sources, count_to(size_of(sources, 0))}, *op);
  const Operand nodes =
      asked.is_tensor() ? where(greater_than(asked, 0), scalar(asked, DType::Int64), size_of(x, 0))
      : asked.scalar().integer() > 0 ? asked
                                     : size_of(x, 0);
  return pool_rows(call, messages, targets, nodes);
}

/// PIR's `segment_pool` needs its ids in order, and umiak's takes any.
Tensor write_segments(const Call& call) {
  const Tensor ids = ids_in(call.inputs[1]);
  const Tensor largest = max(concat(Tensors{ids, constant({{1}, DType::Int64}, -1)}, 0));
  return pool_rows(call, call.x(), ids, largest + 1);
}

/// The call gives the places of the drawn edges, so those stand in for the neighbours.
Tensors write_sampling(const Call& call) {
  const Tensor places = count_to(size_of(call.x(), 0));
  // Paddle's CPU kernel aborts on a negative limit.
  const int limit = call.integer("limit") < 0 ? INT32_MAX : call.integer("limit");
  const Tensors found =
      emit_several("graph_sample_neighbors",
                   {places, ids_in(call.inputs[1]), ids_in(call.inputs[2]), Tensor(), Tensor()},
                   {{"sample_size", limit}, {"return_eids", false}, {"flag_perm_buffer", false}},
                   {call.outputs[0], call.outputs[1], call.outputs[0]});
  return {found[0], found[1]};
}

}  // namespace

Rules geometric_rules() {
  return {
      {"send_u_recv send_ue_recv", write_send},
      {"segment_sum segment_mean segment_max segment_min", write_segments},
      {"sample_neighbors", write_sampling},
  };
}

}  // namespace umiak::pir_writer
