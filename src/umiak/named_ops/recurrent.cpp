#include "umiak/ops/sequence/recurrent.h"

#include "umiak/core/generator.h"
#include "umiak/core/parallel.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/nn/dropout.h"
#include "umiak/ops/sequence/ragged_rnn.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// Up to so many multiplications, a recurrent step runs on one thread.
constexpr int64_t kSerialStep = 1 << 21;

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

/// Layers of cells over [steps, batch, features].
struct Stack {
  CellKind kind;
  /// The two matrices of each layer and direction in turn, and then their two biases likewise.
  Tensors weights;
  /// The hidden state, and LSTM's memory, each as [layers * directions, batch, units].
  Tensors initial;
  Tensor lengths;

  /// Returns the last layer's outputs, and then the last states.
  Tensors run(Op op) const {
    const int64_t directions = op.flag("is_bidirec", false) ? 2 : 1;
    const size_t cells = weights.size() / 4;
    op.check.value(
        cells > 0 && weights.size() % 4 == 0 &&
            std::cmp_equal(cells, element_count({op.integer("num_layers", 1), directions})),
        "needs four weights for each layer and direction, got ", weights.size());
    std::vector<Tensors> states;
    for (const Tensor& first : initial) states.push_back(unstack(first, 0, cells));
    const FixedSeed seed(std::max<int64_t>(op.integer("seed", -1), 0));
    Tensor x = op.dense("Input");
    for (size_t cell = 0; cell < cells;) {
      if (cell > 0) x = dropout(x, {op.real("dropout_prob", 0), {}, !op.flag("is_test", false)});
      Tensors outs(static_cast<size_t>(directions));
      const auto run_direction = [&](size_t direction) {
        const size_t at = cell + direction;
        const Tensors own{weights[2 * at], weights[2 * at + 1], weights[2 * (cells + at)],
                          weights[2 * (cells + at) + 1]};
        Tensors first;
        for (const Tensors& state : states) first.push_back(state[at]);
        const Tensors found = rnn(x, own, first, lengths, {{kind, direction == 1}, true});
        outs[direction] = found[0];
        for (size_t i = 0; i < states.size(); ++i) states[i][at] = found[i + 1];
      };
      // Steps too small to share out leave a thread to the other direction.
      const bool is_apart = !op.is_rehearsal() && !grad_enabled() && !default_place().is_gpu() &&
                            x.dtype() == DType::Float32 && x.rank() == 3 &&
                            x.shape(1) * weights[2 * cell + 1].size() <= kSerialStep;
      const Mode callers = mode();
      parallel_for(directions, is_apart ? 1 : directions, [&](int64_t begin, int64_t end) {
        const ModeGuard alike(callers);
        for (int64_t i = begin; i < end; ++i) run_direction(static_cast<size_t>(i));
      });
      cell += outs.size();
      x = concat(outs, 2);
    }
    Tensors results{x};
    for (const Tensors& state : states) results.push_back(stack(state, 0));
    return results;
  }
};

/// W holds all the weights in one vector.
Tensors stacked_lstm(Op op) {
  const Tensor x = op.dense("Input");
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
  Tensors weights = split(op.dense("W"), sizes, 0);
  for (size_t i = 0; i < matrices; ++i) weights[i] = reshape(weights[i], {4 * h, -1});
  return Stack{CellKind::Lstm, weights, {op.dense("InitH"), op.dense("InitC")}}.run(op);
}

void stacked_cells(OperatorContext& op) {
  const Tensors results =
      Stack{choice<CellKind>(op, "mode", "RNN_TANH RNN_RELU GRU LSTM"), op.inputs("WeightList"),
            op.inputs("PreState"), op.optional("SequenceLength")}
          .run(op);
  op.set_output("Out", results[0]);
  if (op.has_output("State")) op.set_outputs("State", TensorList(results).subspan(1));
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
  register_operator({"rnn", "Input PreState WeightList SequenceLength", "Out State",
                     "dropout_prob is_bidirec input_size hidden_size num_layers mode seed is_test",
                     stacked_cells});
}

}  // namespace umiak::operators
