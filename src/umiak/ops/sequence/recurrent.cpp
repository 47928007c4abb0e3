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

/// The part of a recurrence that must go step by step. Gives the outputs, the last state and the
/// trace.
struct Recur {
  static constexpr std::string_view name = "recur";
  static constexpr bool needs_values = true;
  static constexpr Keep keep = Keep::input(1) | Keep::input(3) | Keep::outputs();
  Recurrence how;

  Specs infer(const Tensor& drive, const Tensor& weight, const Tensor& /*bias*/,
              const Tensor& /*lengths*/, const Tensor& state) const {
    const int64_t units = weight.shape(1);
    return {{drive.shape().replace(2, units), drive.dtype()},
            state.spec(),
            {drive.shape().replace(2, units * how.traced()), drive.dtype()}};
  }

  void run(const Backend& on, const Array& drive, const Array& weight, const Array& bias,
           const Array& lengths, const Array& state, const Arrays& outs) const {
    on.copy(state, outs[1]);
    on.recur(how, drive, weight, bias, lengths, outs[1], outs[0], outs[2]);
  }

  Grads backward(const Grads& grads, const Saved& saved) const {
    const Tensor trace = saved.output(2);
    const Tensors found =
        call(RecurGrad{how}, trace, saved.input(1), saved.input(3), grads[0], grads[1]);
    const Tensor feedback = flatten(found.back(), 0, 1);
    const Tensor hidden = narrow(flatten(trace, 0, 1), 1, 0, saved.spec(1).shape[1]);
    return {found[1],
            saved.wants(1) ? matmul(feedback, hidden, true) : Tensor(),
            saved.wants(2) ? sum(feedback, {0}) : Tensor(),
            {},
            found[0]};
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
    const Tensor drive = linear(wide(exchanged(x)), swapaxes(wide(rest[0]), 0, 1), wide(rest[2]));
    const int64_t batch = drive.shape(1);
    const Tensor state = has_initial
                             ? wide(stack(initial(rest), 0))
                             : zeros({{cell.states(), batch, rest[1].shape(1)}, drive.dtype()});
    const Tensors found = call(Recur{cell}, drive, wide(rest[1]), wide(rest[3]),
                               lengths(rest, drive.shape(0), batch), state);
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
