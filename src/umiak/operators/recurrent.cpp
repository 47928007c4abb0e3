#include "umiak/ops/recurrent.h"

#include "umiak/core/generator.h"
#include "umiak/operators/adapter.h"
#include "umiak/ops/dropout.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/ragged_rnn.h"
#include "umiak/ops/shape.h"

namespace umiak::operators {
namespace {

constexpr std::array<Squash, 4> kSquashes{Squash(), UnaryOp::Sigmoid, UnaryOp::Tanh, UnaryOp::Relu};

Squash named(Op op, std::string_view attribute, Squash fallback) {
  return op.has_attribute(attribute)
             ? kSquashes[choice(op, attribute, "identity sigmoid tanh relu")]
             : fallback;
}

Squash numbered(Op op, std::string_view attribute, int64_t fallback) {
  const int64_t number = op.integer(attribute, fallback);
  op.check.value(number >= 0 && number < std::ssize(kSquashes), "there is no activation ", number);
  return kSquashes[static_cast<size_t>(number)];
}

/// In a rehearsal, so many units for each of the input's rows.
Tensor states_for(Op op, int64_t gates, int64_t units) {
  const Tensor x = op.dense("Input");
  op.check.value(x.rank() == 2 && agree(x.shape(1), gates), "needs rows of width ", gates,
                 ", got shape ", x.shape());
  return stand_in({{x.shape(0), units}, x.dtype()});
}

Shape weight_shape(Op op) {
  const Shape shape = op.dense("Weight").shape();
  op.check.value(shape.rank() == 2, "needs a matrix as its weight, got shape ", shape);
  return shape;
}

Tensor gru(Op op) {
  if (op.is_rehearsal()) return states_for(op, weight_shape(op)[1], weight_shape(op)[0]);
  const GruCell cell{op.dense("Weight"), op.optional("Bias"),
                     named(op, "gate_activation", UnaryOp::Sigmoid),
                     named(op, "activation", UnaryOp::Tanh), op.flag("origin_mode", false)};
  return ragged_gru(op.dense("Input"), op.optional("H0"), cell, op.flag("is_reverse", false));
}

Tensors gru_unit(Op op) {
  const GruCell cell{op.dense("Weight"), op.optional("Bias"), numbered(op, "gate_activation", 1),
                     numbered(op, "activation", 2), op.flag("origin_mode", false)};
  const GruStep step = gru_step(op.dense("Input"), op.dense("HiddenPrev"), cell);
  return {step.hidden, step.echo, step.gates};
}

Tensors lstm(Op op) {
  const Shape shape = weight_shape(op);
  if (op.is_rehearsal())
    return {states_for(op, shape[1], shape[0]), states_for(op, shape[1], shape[1] / 4)};
  const LstmCell cell{op.dense("Weight"),
                      op.dense("Bias"),
                      op.flag("use_peepholes", true),
                      named(op, "gate_activation", UnaryOp::Sigmoid),
                      named(op, "candidate_activation", UnaryOp::Tanh),
                      named(op, "cell_activation", UnaryOp::Tanh),
                      op.optional("ProjWeight"),
                      named(op, "proj_activation", UnaryOp::Tanh),
                      op.real("cell_clip", 0),
                      op.real("proj_clip", 0)};
  const auto [hidden, memory] =
      ragged_lstm(op.dense("Input"), {op.optional("H0"), op.optional("C0")}, cell,
                  op.flag("is_reverse", false));
  return {hidden, memory};
}

/// Its gates are in the order input, forget, output, candidate.
Tensors lstm_unit(Op op) {
  const Tensors sums = split(op.dense("X"), 4, 1);
  const Tensor memory = op.dense("C_prev") * sigmoid(sums[1] + op.real("forget_bias", 0)) +
                        sigmoid(sums[0]) * tanh(sums[3]);
  return {memory, sigmoid(sums[2]) * tanh(memory)};
}

/// Layers over [steps, batch, features]. W holds the two matrices of each layer and direction in
/// turn, and then their two biases likewise.
Tensors stacked_lstm(Op op) {
  Tensor x = op.dense("Input");
  const int64_t h = op.integer("hidden_size");
  const int64_t layers = op.integer("num_layers", 1);
  const int64_t directions = op.flag("is_bidirec", false) ? 2 : 1;
  op.check.value(x.rank() == 3 && h > 0 && layers > 0 && layers <= 1024,
                 "needs sequences of rank 3, some units, and from 1 to 1,024 layers");
  std::vector<int64_t> sizes;
  for (int64_t cell = 0; cell < layers * directions; ++cell) {
    sizes.push_back(element_count({4, h, cell < directions ? x.shape(2) : directions * h}));
    sizes.push_back(element_count({4, h, h}));
  }
  const size_t matrices = sizes.size();
  sizes.resize(2 * matrices, 4 * h);
  const Tensors parts = split(op.dense("W"), sizes, 0);
  std::array states{unstack(op.dense("InitH"), 0, layers * directions),
                    unstack(op.dense("InitC"), 0, layers * directions)};
  const FixedSeed seed(std::max<int64_t>(op.integer("seed", -1), 0));
  for (size_t cell = 0; cell < matrices / 2;) {
    if (cell > 0) x = dropout(x, {op.real("dropout_prob", 0), {}, !op.flag("is_test", false)});
    Tensors outs;
    for (; std::ssize(outs) < directions; ++cell) {
      const Tensors weights{reshape(parts[2 * cell], {4 * h, -1}),
                            reshape(parts[2 * cell + 1], {4 * h, h}), parts[matrices + 2 * cell],
                            parts[matrices + 2 * cell + 1]};
      const Tensors found = rnn(x, weights, Tensors{states[0][cell], states[1][cell]}, {},
                                {{CellKind::Lstm, !outs.empty()}, true});
      outs.push_back(found[0]);
      states[0][cell] = found[1];
      states[1][cell] = found[2];
    }
    x = concat(outs, 2);
  }
  return {x, stack(states[0], 0), stack(states[1], 0)};
}

}  // namespace

void register_recurrent() {
  register_operator({"gru", "Input H0 Weight Bias",
                     "Hidden BatchGate BatchResetHiddenPrev BatchHidden",
                     "activation gate_activation is_reverse origin_mode", gru});
  register_operator({"gru_unit", "Input HiddenPrev Weight Bias", "Hidden ResetHiddenPrev Gate",
                     "activation gate_activation origin_mode", gru_unit, LodRule::None});
  register_operator(
      {"lstm", "Input H0 C0 Weight Bias", "Hidden Cell BatchGate BatchCellPreAct",
       "use_peepholes is_reverse gate_activation cell_activation candidate_activation", lstm});
  register_operator({"lstmp", "Input H0 C0 Weight ProjWeight Bias",
                     "Projection Cell BatchGate BatchCellPreAct BatchHidden",
                     "use_peepholes is_reverse gate_activation cell_activation "
                     "candidate_activation proj_activation cell_clip proj_clip",
                     lstm});
  register_operator({"lstm_unit", "X C_prev", "C H", "forget_bias", lstm_unit, LodRule::None});
  register_operator(
      {"cudnn_lstm", "Input InitH InitC W", "Out last_h last_c",
       "max_len dropout_prob is_bidirec input_size hidden_size num_layers is_test seed",
       stacked_lstm, LodRule::None});
}

}  // namespace umiak::operators
