// Normalization, dropout, attention and recurrent cells, as they run at test time.

#include <cmath>

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/nn/normalization.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// A normalization's weight and bias, which are its last inputs, as vectors or absent.
Inputs with_affine(const Call& call, Inputs inputs) {
  const bool has_bias = call.flag("has_bias");
  const auto term = [&](bool is_there, size_t from_end) {
    if (!is_there) return Tensor();
    return cast(flatten(call.inputs[call.inputs.size() - from_end]),
                call.type == "batch_norm" ? compute_dtype(call.x().dtype()) : call.x().dtype());
  };
  const Tensor weight = term(call.flag("has_weight"), has_bias ? 2 : 1);
  const Tensor bias = term(has_bias, 1);
  // Paddle's predictor ignores one that comes without the other.
  inputs.emplace_back(has_bias && !weight.defined() ? ones_like(bias) : weight);
  inputs.emplace_back(weight.defined() && !has_bias ? zeros_like(weight) : bias);
  return inputs;
}

Tensor write_layer_norm(const Call& call) {
  // Paddle's predictor normalizes only over the last axis.
  const int first = call.x().rank() - static_cast<int>(call.numbers("shape").size());
  const Tensor x = flatten(call.x(), first);
  const Spec moments{x.shape().slice(0, first), compute_dtype(x.dtype())};
  const Tensor y = emit_several(
      "layer_norm", with_affine(call, {x}),
      {{"epsilon", static_cast<float>(call.real("epsilon"))}, {"begin_norm_axis", first}},
      {x.spec(), moments, moments})[0];
  return x.rank() == call.x().rank() ? y : reshape_to(y, sizes_of(call.x()));
}

Tensor write_group_norm(const Call& call) {
  const int axis = call.integer("axis");
  const Tensor planes = moveaxis(call.x(), {axis}, {1});
  const Tensor x = planes.rank() == 2 ? unsqueeze(planes, {2}) : planes;
  const float epsilon = static_cast<float>(call.real("epsilon"));
  const DType dtype = compute_dtype(x.dtype());
  Tensor out;
  if (call.has("groups")) {
    const Spec moments{{x.shape(0), call.integer("groups")}, dtype};
    out = emit_several("group_norm", with_affine(call, {x}),
                       {{"epsilon", call.real("epsilon")},
                        {"groups", call.integer("groups")},
                        {"data_format", "NCHW"}},
                       {x.spec(), moments, moments})[0];
  } else {
    const Spec moments{{element_count(x.shape().slice(0, 2))}, dtype};
    out = emit_several("instance_norm", with_affine(call, {x}), {{"epsilon", epsilon}},
                       {x.spec(), moments, moments})[0];
  }
  return moveaxis(planes.rank() == 2 ? squeeze(out, {2}) : out, {1}, {axis});
}

Tensors write_batch_norm(const Call& call) {
  require(call.choice<Statistics>("statistics") == Statistics::Running,
          "it uses the statistics of the batch");
  // Paddle's predictor mixes up the axes of a volume.
  const Tensor x = call.x().rank() > 4 ? flatten(call.x(), 2, -2) : call.x();
  const Tensor& mean = call.inputs[1];
  const Tensor& variance = call.inputs[2];
  Inputs inputs = with_affine(call, {x, mean, variance});
  // Paddle's passes read both terms.
  if (!call.flag("has_weight")) inputs[3] = ones_like(mean);
  if (!call.flag("has_bias")) inputs[4] = zeros_like(mean);
  const Settings settings{{"is_test", true},
                          {"momentum", static_cast<float>(call.real("momentum"))},
                          {"epsilon", static_cast<float>(call.real("epsilon"))},
                          {"data_format", call.integer("axis") == 1 ? "NCHW" : "NHWC"},
                          {"use_global_stats", true},
                          {"trainable_statistics", false}};
  const Spec& each = mean.spec();
  const Tensors results =
      emit_several("batch_norm_", inputs, settings,
                   {x.spec(), each, each, each, each, Spec{{kUnknown}, DType::UInt8}});
  return {call.x().rank() > 4 ? reshape_to(results[0], sizes_of(call.x())) : results[0], mean,
          variance};
}

Tensor write_dropout(const Call& call) {
  require(!call.flag("training"), "it is in training");
  const bool downscales = call.text("mode") == "downgrade_in_infer";
  const Operand p = call.number("p");
  return downscales ? call.x() * (p.is_tensor() ? Operand(1 - p) : 1 - p.scalar().real())
                    : call.x();
}

Tensor write_attention(const Call& call) {
  require(!call.flag("training") || call.real("dropout") == 0, "it is in training");
  constexpr double kUnseen = -std::numeric_limits<double>::infinity();
  const Tensor& query = call.x();
  const auto by_head = [&](const Tensor& x) {
    const Tensor heads = swapaxes(x, 1, 2);
    if (x.shape(2) == query.shape(2) && x.shape(2) != kUnknown) return heads;
    return repeat_interleave(heads, floor_divide(size_of(query, 2), size_of(x, 2)), 1);
  };
  const Operand scale = call.has("scale")
                            ? call.number("scale")
                            : rsqrt(scalar(size_of(query, 3), compute_dtype(query.dtype())));
  Tensor scores = matmul(swapaxes(query, 1, 2) * scale, by_head(call.inputs[1]), false, true);
  for (const Tensor& mask : call.inputs.subspan(3)) {
    scores = mask.dtype() == DType::Bool ? where(mask, scores, kUnseen)
                                         : scores + cast(mask, scores.dtype());
  }
  if (call.flag("causal")) {
    const Tensor rows = unsqueeze(count_to(size_of(query, 1)), {1});
    scores = where(less_equal(count_to(size_of(call.inputs[1], 1)), rows), scores, kUnseen);
  }
  return swapaxes(matmul(softmax(scores), by_head(call.inputs[2])), 1, 2);
}

/// Its inputs are the sequences, four weights, any first states and any lengths.
///
/// PIR's `rnn` runs backwards only as half of a pair. Reversing time does as well, unless the
/// sequences have lengths: then the cell is paired with itself.
Tensors write_rnn(const Call& call) {
  const bool has_lengths = call.flag("has_lengths");
  const bool is_pair = call.flag("reverse") && has_lengths;
  const auto in_time = [&](const Tensor& x) {
    return call.flag("reverse") && !is_pair ? flip(x, {0}) : x;
  };
  const auto exchanged = [&](const Tensor& x) {
    return call.flag("time_major") ? x : swapaxes(x, 0, 1);
  };
  const Tensor x = in_time(exchanged(call.x()));
  const TensorList given = call.inputs.subspan(1, 4);
  const int64_t units = given[1].shape(1);
  require(units != kUnknown && given[0].shape(1) != kUnknown,
          "the sizes of its weights are unknown");
  const int64_t directions = is_pair ? 2 : 1;

  Tensors weights;
  for (const size_t first : {0, 2}) {
    for (int64_t i = 0; i < directions; ++i)
      weights.insert(weights.end(), {given[first], given[first + 1]});
  }
  Tensors states;
  for (size_t i = 0; i + 1 < call.outputs.size(); ++i) {
    const Tensor state = call.flag("has_initial") ? call.inputs[5 + i] : scalar(0, x.dtype());
    states.push_back(expand_to(state, {directions, size_of(x, 1), units}));
  }
  const Specs finals(states.size(), states[0].spec());
  const Spec bytes{{0}, DType::UInt8};
  const Tensors found = emit_several(
      "rnn",
      {x, states, weights, has_lengths ? cast(flatten(call.inputs.back()), DType::Int32) : Tensor(),
       constant(bytes, 0)},
      {{"dropout_prob", 0.0F},
       {"is_bidirec", is_pair},
       {"input_size", static_cast<int32_t>(given[0].shape(1))},
       {"hidden_size", static_cast<int32_t>(units)},
       {"num_layers", 1},
       {"mode", call.text("kind")},
       {"seed", 0},
       {"is_test", true}},
      {Spec{x.shape().replace(2, directions * units), x.dtype()}, bytes, finals, bytes});

  Tensors results{exchanged(in_time(is_pair ? narrow(found[0], 2, units, units) : found[0]))};
  for (const Tensor& last : unpack(found[2], finals))
    results.push_back(getitem(last, {directions - 1}));
  return results;
}

/// Paddle finds the backward by a number that held only in the exporting process, and raises if it
/// is asked for one that it does not know.
Tensor write_py_layer(const Call& call) {
  Builder& builder = Builder::current();
  const Region forward =
      builder.region({}, [&](const Tensors& /*arguments*/) { return Tensors{call.x()}; });
  return builder.append("pylayer", {call.inputs[1]}, {{"backward_function_id", int32_t{INT32_MAX}}},
                        {call.out()}, {forward})[0];
}

/// It holds the table's serial number, until `write_pir` knows which tables the model needs.
Tensor write_table_lookup(const Call& call) {
  const int64_t serial = std::get<Scalar>(call.constant("serial")).integer();
  const NoGrad frozen;
  return emit("table_lookup", {call.x()}, {{"table", serial}}, call.out());
}

}  // namespace

Rules network_rules() {
  return {
      {"layer_norm", write_layer_norm},
      {"group_norm instance_norm", write_group_norm},
      {"batch_norm", write_batch_norm},
      {"dropout", write_dropout},
      {"scaled_dot_product_attention", write_attention},
      {"rnn", write_rnn},
      {"pylayer", write_py_layer},
      {"table_lookup", write_table_lookup},
  };
}

}  // namespace umiak::pir_writer
