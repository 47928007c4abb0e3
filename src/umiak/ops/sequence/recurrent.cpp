#include "umiak/ops/sequence/recurrent.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

constexpr Check kCheck{"rnn"};

/// Gives the gradients of the first state, the drive and, where it has its own, the feedback.
struct RecurGrad {
  static constexpr std::string_view name = "recur_grad";
  static constexpr bool needs_values = true;
  Recurrence how;

  Specs infer(const Tensor& /*trace*/, const Tensor& weight, const Tensor& /*lengths*/,
              const Tensor& out_grad, const Tensor& state_grad) const {
    Specs specs(how.kind == CellKind::Gru ? 3 : 2,
                {out_grad.shape().replace(2, weight.shape(0)), weight.dtype()});
    specs[0] = state_grad.spec();
    return specs;
  }

  void run(const Backend& on, const Array& trace, const Array& weight, const Array& lengths,
           const Array& out_grad, const Array& state_grad, const Arrays& outs) const {
    on.copy(state_grad, outs[0]);
    on.recur_grad(how, trace, weight, lengths, out_grad, outs[0], outs[1], outs.back());
  }

  static Grads backward(const Grads& /*grads*/, const Saved& /*saved*/) {
    kCheck.fail(ErrorKind::NotImplemented,
                "has no gradient of second order; nn.RNN over a cell has");
  }
};

/// `x @ y + bias` of matrices, outside the backward graph.
Array gate_product(const Array& x, const Array& y, const Array* bias = nullptr) {
  Array out({{x.shape(0), y.shape(1)}, x.dtype()}, default_place());
  backend_for(out.place()).gate_matmul(x, y, bias, out);
  return out;
}

/// A layer over [steps, batch, features]. Gives the outputs, the last state and the trace.
struct Recur {
  static constexpr std::string_view name = "recur";
  static constexpr bool needs_values = true;
  enum Input : uint8_t {
    kX,
    kInputWeight,
    kHiddenWeight,
    kInputBias,
    kHiddenBias,
    kLengths,
    kState
  };
  static constexpr Keep keep = Keep::input(kX) | Keep::input(kInputWeight) |
                               Keep::input(kHiddenWeight) | Keep::input(kLengths) | Keep::outputs();
  Recurrence how;

  Specs infer(TensorList inputs) const {
    const auto [shape, dtype] = inputs[kX].spec();
    const int64_t units = inputs[kHiddenWeight].shape(1);
    return {{shape.replace(2, units), dtype},
            inputs[kState].spec(),
            {shape.replace(2, units * how.traced()), dtype}};
  }

  void run(const Backend& on, const Arrays& in, const Arrays& outs) const {
    const Shape& shape = in[kX].shape();
    const Array drive = gate_product(on.reshape(in[kX], {shape[0] * shape[1], shape[2]}),
                                     in[kInputWeight].transposed(), &in[kInputBias]);
    on.copy(in[kState], outs[1]);
    on.recur(how, on.reshape(drive, shape.replace(2, drive.shape(1))), in[kHiddenWeight],
             in[kHiddenBias], in[kLengths], outs[1], outs[0], outs[2]);
  }

  Grads backward(const Grads& grads, const Saved& saved) const {
    const Tensor trace = saved.output(2);
    const Tensors found = call(RecurGrad{how}, trace, saved.input(kHiddenWeight),
                               saved.input(kLengths), grads[0], grads[1]);
    const Tensor drive = flatten(found[1], 0, 1);
    const Tensor feedback = flatten(found.back(), 0, 1);
    const Tensor hidden = narrow(flatten(trace, 0, 1), 1, 0, saved.spec(kHiddenWeight).shape[1]);
    // Where the gradient has a history, it must lead to `RecurGrad`, which refuses a second order.
    const auto product = [](const Tensor& x, const Tensor& y, bool transpose_x) {
      if (grad_enabled()) return matmul(x, y, transpose_x);
      return Tensor(gate_product(transpose_x ? x.array().transposed() : x.array(), y.array()));
    };
    Grads out(saved.input_count());
    if (saved.wants(kX)) {
      out[kX] = reshape(product(drive, saved.input(kInputWeight), false), saved.spec(kX).shape);
    }
    if (saved.wants(kInputWeight)) {
      out[kInputWeight] = product(drive, flatten(saved.input(kX), 0, 1), true);
    }
    if (saved.wants(kHiddenWeight)) out[kHiddenWeight] = product(feedback, hidden, true);
    if (saved.wants(kInputBias)) out[kInputBias] = sum(drive, {0});
    if (saved.wants(kHiddenBias)) out[kHiddenBias] = sum(feedback, {0});
    out[kState] = found[0];
    return out;
  }
};

/// After the four weights come the initial states, if there are any, and then likewise the lengths.
struct Rnn : RnnOptions {
  static constexpr std::string_view name = "rnn";
  bool has_initial;
  bool has_lengths;
  UMIAK_FIELDS_AFTER(RnnOptions, has_initial, has_lengths)

  TensorList initial(TensorList rest) const {
    return rest.subspan(4, has_initial ? static_cast<size_t>(cell.states()) : 0);
  }

  Specs infer(const Tensor& x, TensorList rest) const {
    check_floating(kCheck, x);
    kCheck.value(rest[0].rank() == 2 && rest[1].rank() == 2, "needs matrices as weights");
    kCheck.value(x.rank() == 3 && agree(x.shape(2), rest[0].shape(1)),
                 "needs sequences of rank 3 with ", rest[0].shape(1), " features, got shape ",
                 x.shape());
    const int64_t batch = x.shape(time_major ? 1 : 0);
    const int64_t units = rest[1].shape(1);
    const int64_t width = element_count({units, cell.gates()});
    const auto require = [&](std::string_view what, const Tensor& given, const Shape& shape) {
      check_same_dtype(kCheck, x, given);
      kCheck.value(agree(given.shape(), shape), "needs ", what, " of shape ", shape, ", got ",
                   given.shape());
    };
    require("a weight", rest[0], {width, x.shape(2)});
    require("a weight", rest[1], {width, units});
    for (const Tensor& bias : rest.subspan(2, 2)) require("a bias", bias, {width});
    for (const Tensor& state : initial(rest)) require("initial states", state, {batch, units});
    if (has_lengths) {
      kCheck.value(is_integer(rest.back().dtype()) && agree(rest.back().size(), batch),
                   "sequence_length needs an integer for each of ", batch, " sequences, got ",
                   rest.back().dtype(), rest.back().shape());
    }
    Specs specs(1 + static_cast<size_t>(cell.states()), {{batch, units}, x.dtype()});
    specs[0].shape = x.shape().replace(2, units);
    return specs;
  }

  Tensor lengths(TensorList rest, int64_t steps, int64_t batch) const {
    if (!has_lengths) return full({{batch}, DType::Int64}, steps);
    Tensor given = cast(flatten(rest.back()), DType::Int64);
    const Tensor outside = logical_or(less_than(given, 0), greater_than(given, steps));
    kCheck.value(any(outside).item().integer() == 0, "sequence_length must be from 0 to the ",
                 steps, " steps of the input");
    return given;
  }

  /// From the order of axes of the caller to that of the kernel, or back.
  Tensor exchanged(const Tensor& x) const { return time_major ? x : contiguous(swapaxes(x, 0, 1)); }

  Tensors expand(const Tensor& x, TensorList rest) const {
    const auto wide = [](const Tensor& tensor) { return widen(kCheck, tensor); };
    const Tensor steps = wide(exchanged(x));
    const int64_t batch = steps.shape(1);
    Tensors inputs{steps,         wide(rest[0]), wide(rest[1]),
                   wide(rest[2]), wide(rest[3]), lengths(rest, steps.shape(0), batch)};
    inputs.push_back(has_initial
                         ? wide(stack(initial(rest), 0))
                         : zeros({{cell.states(), batch, rest[1].shape(1)}, steps.dtype()}));
    const Tensors found = call(Recur{cell}, TensorList(inputs));
    Tensors results = unstack(cast(found[1], x.dtype()), 0);
    results.insert(results.begin(), exchanged(cast(found[0], x.dtype())));
    return results;
  }
};

}  // namespace

Tensors rnn(const Tensor& x, TensorList weights, TensorList initial, const Tensor& lengths,
            const RnnOptions& options) {
  kCheck.value(weights.size() == 4, "needs two weights and two biases, got ", weights.size(),
               " tensors");
  kCheck.value(initial.empty() || std::ssize(initial) == options.cell.states(), "needs ",
               options.cell.states(), " initial states, got ", initial.size());
  Tensors rest(weights.begin(), weights.end());
  rest.insert(rest.end(), initial.begin(), initial.end());
  if (lengths.defined()) rest.push_back(lengths);
  return call(Rnn{options, !initial.empty(), lengths.defined()}, x, TensorList(rest));
}

}  // namespace umiak
