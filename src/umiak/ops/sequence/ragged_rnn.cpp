#include "umiak/ops/sequence/ragged_rnn.h"

#include "umiak/core/subnormals.h"
#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

Tensor squash(Squash how, const Tensor& x) { return how ? unary(*how, x) : x; }

Tensor bounded(const Tensor& x, double bound) { return bound > 0 ? clip(x, -bound, bound) : x; }

/// Runs of columns: views, unless their gradients must be put together again.
Tensors columns(const Tensor& x, const Positions& widths) {
  if (grad_enabled() && x.needs_gradient()) return split(x, widths, 1);
  Tensors parts;
  int64_t start = 0;
  for (const int64_t width : widths) {
    parts.push_back(narrow(x, 1, std::exchange(start, start + width), width));
  }
  return parts;
}

/// The states of the sequences that go on.
Tensor leading(const Tensor& x, int64_t rows) {
  return rows == x.shape(0) ? x : narrow(x, 0, 0, rows);
}

/// Cuts a packed drive into steps. Its gradient is also that of each step's product of a state and
/// the weight, so the weight gets its gradient here, in one product for all steps.
struct SplitSteps {
  static constexpr std::string_view name = "ragged_rnn";
  static constexpr bool needs_values = true;
  Positions sizes;
  std::shared_ptr<const Tensors> states;

  Specs infer(const Tensor& drive, const Tensor& /*weight*/) const {
    Specs specs;
    for (const int64_t size : sizes)
      specs.push_back({drive.shape().replace(0, size), drive.dtype()});
    return specs;
  }

  Arrays make(const Backend& /*on*/, const Array& drive, const Array& /*weight*/) const {
    Arrays steps;
    int64_t start = 0;
    for (const int64_t size : sizes) {
      steps.push_back(drive.slice(0, std::exchange(start, start + size), size));
    }
    return steps;
  }

  Grads backward(const Grads& grads, const Saved& saved) const {
    if (grad_enabled())
      Check{name}.fail(ErrorKind::NotImplemented, "has no gradient of second order");
    const Tensor grad = concat(grads, 0);
    return {grad, saved.wants(1) ? matmul(concat(*states, 0), grad, true) : Tensor()};
  }
};

/// `drive + state @ weight`, for one step after the other.
class Feedback {
 public:
  Feedback(const Tensor& drive, const Tensor& weight, const Positions& sizes)
      : weight_(weight.detach()), drives_(call(SplitSteps{sizes, states_}, drive, weight)) {}

  Tensor operator()(const Tensor& state) {
    states_->push_back(state.detach());
    return linear(state, weight_, drives_[states_->size() - 1]);
  }

 private:
  std::shared_ptr<Tensors> states_ = std::make_shared<Tensors>();
  Tensor weight_;
  Tensors drives_;
};

/// A batch in the order of its steps.
class Steps {
 public:
  Steps(const Check& check, const Tensor& drive, bool reverse)
      : check_(check), drive_(drive), packing_(sequences_of(check, drive), reverse) {}

  const Positions& sizes() const { return packing_.sizes; }

  Tensor drive(const Tensor& bias) const {
    const Tensor rows = take_rows(drive_, packing_.packed);
    return bias.defined() ? rows + reshape(bias, {-1}) : rows;
  }

  Tensor first(const Tensor& given, int64_t width) const {
    const Shape shape{std::ssize(packing_.order), width};
    if (!given.defined()) return zeros({shape, drive_.dtype()});
    check_.value(given.shape() == shape, "needs a first state of shape ", shape, ", got ",
                 given.shape());
    return take_rows(given, packing_.order);
  }

  Tensor unpack(const Tensors& steps, int64_t width) const {
    const Tensor rows = steps.empty()       ? zeros({{0, width}, drive_.dtype()})
                        : steps.size() == 1 ? steps[0]
                                            : concat(steps, 0);
    return with_lod(take_rows(rows, packing_.unpacked), *drive_.lod());
  }

 private:
  Check check_;
  Tensor drive_;
  Packing packing_;
};

/// Returns the number of units.
int64_t check_gru(const Check& check, const Tensor& drive, const GruCell& cell) {
  const Shape& shape = cell.weight.shape();
  check.value(shape.rank() == 2 && shape[1] == 3 * shape[0], "needs a weight [h, 3h], got ", shape);
  check.value(drive.rank() == 2 && agree(drive.shape(1), shape[1]), "needs rows of width ",
              shape[1], ", got shape ", drive.shape());
  check.value(!cell.bias.defined() || cell.bias.size() == shape[1], "needs a bias of ", shape[1]);
  return shape[0];
}

/// The weights of the gates and of the candidate.
Tensors blocks_of(const Tensor& weight) {
  const int64_t h = weight.shape(0);
  const Tensors blocks = columns(reshape(weight, {1, 3 * h * h}), {2 * h * h, h * h});
  return {reshape(blocks[0], {h, 2 * h}), reshape(blocks[1], {h, h})};
}

Tensor blend(const GruCell& cell, const Tensor& old, const Tensor& candidate,
             const Tensor& update) {
  return cell.keeps_old ? lerp(candidate, old, update) : lerp(old, candidate, update);
}

/// The product of each step's rows with one weight. A lone sequence waits for the cache, which
/// gives panels of columns a quarter sooner if each lies in one piece. Timed on jieba's model.
class StepProduct {
 public:
  StepProduct(const Backend& on, const Array& weight, const Positions& sizes)
      : on_(on), weight_(weight) {
    constexpr size_t kRepayingSteps = 16;
    if (weight.place().is_gpu() || sizes[0] > 1 || sizes.size() < kRepayingSteps ||
        weight.shape(1) % kPanel != 0) {
      return;
    }
    const Array panels = on.reshape(weight, {weight.shape(0), weight.shape(1) / kPanel, kPanel});
    weight_ = on.copy_of(panels.move_axis(1, 0));
  }

  void operator()(const Array& rows, const Array& out) const {
    if (weight_.rank() == 2) return on_.matmul(rows, weight_, nullptr, out);
    on_.matmul(rows, weight_, nullptr,
               out.strided({weight_.shape(0), 1, kPanel}, {kPanel, kPanel, 1}));
  }

 private:
  static constexpr int64_t kPanel = 64;
  const Backend& on_;
  Array weight_;
};

/// The usual GRU over a packed drive, where no gradient is wanted.
struct RunGru {
  static constexpr std::string_view name = "gru";
  static constexpr bool needs_values = true;
  Positions sizes;
  bool keeps_old;

  static bool serves(const GruCell& cell, const Tensors& inputs) {
    const DType dtype = cell.weight.dtype();
    return cell.gate == UnaryOp::Sigmoid && cell.candidate == UnaryOp::Tanh &&
           (dtype == DType::Float32 || dtype == DType::Float64) &&
           std::ranges::all_of(inputs, [&](const Tensor& x) {
             return x.dtype() == dtype && !(grad_enabled() && x.needs_gradient());
           });
  }

  Spec infer(const Tensor& drive, const Tensor& /*weight*/, const Tensor& first) const {
    return {{drive.shape(0), first.shape(1)}, drive.dtype()};
  }

  void run(const Backend& on, const Array& drive, const Array& weight, const Array& first,
           const Array& out) const {
    const FlushSubnormals flush;
    const int64_t h = out.shape(1);
    const Array rows = on.contiguous(drive);
    const Array blocks = on.reshape(weight, {3 * h * h});
    const StepProduct to_gates(on, on.reshape(blocks.slice(0, 0, 2 * h * h), {h, 2 * h}), sizes);
    const StepProduct to_candidate(on, on.reshape(blocks.slice(0, 2 * h * h, h * h), {h, h}),
                                   sizes);
    Array gates({{sizes[0], 2 * h}, out.dtype()}, out.place());
    Array hidden = on.contiguous(first);
    int64_t start = 0;
    for (const int64_t size : sizes) {
      if (size < hidden.shape(0)) {
        hidden = hidden.slice(0, 0, size);
        gates = gates.slice(0, 0, size);
      }
      const Array given = rows.slice(0, start, size);
      Array next = out.slice(0, std::exchange(start, start + size), size);
      to_gates(hidden, gates);
      on.open_gru(given, hidden, gates);
      to_candidate(gates.slice(1, h, h), next);
      on.close_gru(given, hidden, gates, keeps_old, next);
      hidden = std::move(next);
    }
  }
};

/// Returns the number of units.
int64_t check_lstm(const Check& check, const Tensor& drive, const LstmCell& cell) {
  check.value(drive.rank() == 2 && drive.shape(1) % 4 == 0, "needs rows of width 4h, got shape ",
              drive.shape());
  const int64_t h = drive.shape(1) / 4;
  const Tensor& projection = cell.projection;
  check.value(!projection.defined() || (projection.rank() == 2 && projection.shape(0) == h),
              "needs a projection of ", h, " rows");
  const Shape weight{projection.defined() ? projection.shape(1) : h, 4 * h};
  check.value(cell.weight.shape() == weight, "needs a weight of shape ", weight, ", got ",
              cell.weight.shape());
  const int64_t biases = (cell.has_peepholes ? 7 : 4) * h;
  check.value(cell.bias.size() == biases, "needs a bias of ", biases, ", got ", cell.bias.shape());
  return h;
}

}  // namespace

GruStep gru_step(const Tensor& drive, const Tensor& hidden, const GruCell& cell) {
  const int64_t h = check_gru({"gru_unit"}, drive, cell);
  const Tensors weights = blocks_of(cell.weight);
  const Tensors drives = columns(cell.bias.defined() ? drive + cell.bias : drive, {2 * h, h});
  const Tensor both = squash(cell.gate, linear(hidden, weights[0], drives[0]));
  const Tensors gates = columns(both, {h, h});
  const Tensor echo = gates[1] * hidden;
  const Tensor candidate = squash(cell.candidate, linear(echo, weights[1], drives[1]));
  return {concat(Tensors{both, candidate}, 1), echo, blend(cell, hidden, candidate, gates[0])};
}

Tensor ragged_gru(const Tensor& drive, const Tensor& first, const GruCell& cell, bool reverse) {
  const Check check{"gru"};
  const int64_t h = check_gru(check, drive, cell);
  const Steps steps(check, drive, reverse);
  Tensor hidden = steps.first(first, h);
  if (steps.sizes().empty()) return steps.unpack({}, h);
  const Tensor packed = steps.drive(cell.bias);
  if (RunGru::serves(cell, {packed, cell.weight, hidden})) {
    return steps.unpack({call(RunGru{steps.sizes(), cell.keeps_old}, packed, cell.weight, hidden)},
                        h);
  }
  const Tensors weights = blocks_of(cell.weight);
  const Tensors drives = columns(packed, {2 * h, h});
  Feedback to_gates(drives[0], weights[0], steps.sizes());
  Feedback to_candidate(drives[1], weights[1], steps.sizes());
  Tensors states;
  for (const int64_t size : steps.sizes()) {
    hidden = leading(hidden, size);
    const Tensors gates = columns(squash(cell.gate, to_gates(hidden)), {h, h});
    hidden = blend(cell, hidden, squash(cell.candidate, to_candidate(gates[1] * hidden)), gates[0]);
    states.push_back(hidden);
  }
  return steps.unpack(states, h);
}

LstmState ragged_lstm(const Tensor& drive, const LstmState& first, const LstmCell& cell,
                      bool reverse) {
  const Check check{"lstm"};
  const int64_t h = check_lstm(check, drive, cell);
  const int64_t width = cell.weight.shape(0);
  const Steps steps(check, drive, reverse);
  Tensor hidden = steps.first(first.hidden, width);
  Tensor memory = steps.first(first.memory, h);
  if (steps.sizes().empty()) return {steps.unpack({}, width), steps.unpack({}, h)};
  const Tensors biases = columns(reshape(cell.bias, {1, -1}),
                                 cell.has_peepholes ? Positions{4 * h, h, h, h} : Positions{4 * h});
  Feedback feedback(steps.drive(biases[0]), cell.weight, steps.sizes());
  Tensors hiddens;
  Tensors memories;
  for (const int64_t size : steps.sizes()) {
    const Tensors sums = columns(feedback(leading(hidden, size)), {h, h, h, h});
    const auto gate = [&](size_t which) {
      return squash(cell.gate,
                    cell.has_peepholes ? sums[which] + memory * biases[which] : sums[which]);
    };
    memory = leading(memory, size);
    memory =
        bounded(squash(cell.candidate, sums[0]) * gate(1) + memory * gate(2), cell.memory_bound);
    hidden = gate(3) * squash(cell.memory, memory);
    if (cell.projection.defined()) {
      hidden =
          bounded(squash(cell.projected, matmul(hidden, cell.projection)), cell.projected_bound);
    }
    hiddens.push_back(hidden);
    memories.push_back(memory);
  }
  return {steps.unpack(hiddens, width), steps.unpack(memories, h)};
}

}  // namespace umiak
