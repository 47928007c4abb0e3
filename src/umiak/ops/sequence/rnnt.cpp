#include "umiak/ops/sequence/rnnt.h"

#include "umiak/core/parallel.h"
#include "umiak/dispatch/call.h"
#include "umiak/kernels/host/rnnt.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/sequence/lengths.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Scores for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 10;

/// The losses, from scores of [samples, steps, columns, 2]: the log-probabilities of the blank and
/// of the next symbol. So only those go to the host, however many classes there are.
struct Paths {
  static constexpr std::string_view name = "rnnt_paths";
  static constexpr bool needs_values = true;
  static constexpr Keep keep = Keep::inputs();
  Positions steps;
  Positions symbols;
  double emphasis;

  /// Calls `visit(sample, where its scores begin, its lattice)`.
  template <class Visit>
  void each(const Array& scores, const Visit& visit) const {
    const Array wide = on_host(scores, DType::Float64);
    const int64_t row = scores.shape(2) * 2;
    const int64_t grid = scores.shape(1) * row;
    parallel_for(scores.shape(0), grain_for(kGrain, grid), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double* own = wide.data<double>() + i * grid;
        visit(i, i * grid, host::RnntLattice(own, steps.data()[i], symbols.data()[i], row));
      }
    });
  }

  static Spec infer(const Tensor& scores) { return {{scores.shape(0)}, scores.dtype()}; }

  void run(const Backend& on, const Array& scores, const Array& out) const {
    const Array costs({out.shape(), DType::Float64}, Place{});
    each(scores, [&](int64_t i, int64_t /*start*/, const host::RnntLattice& lattice) {
      costs.data<double>()[i] = lattice.cost();
    });
    on.copy(to_place(costs, out.place()), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad_enabled()) {
      Check{"rnnt_loss"}.fail(ErrorKind::NotImplemented, "has no gradient of second order");
    }
    const Array scales = on_host(grad.array(), DType::Float64);
    const Array out = backend_for(Place{}).zeros({saved.spec(0).shape, DType::Float64}, Place{});
    each(saved.input(0).array(), [&](int64_t i, int64_t start, const host::RnntLattice& lattice) {
      lattice.differentiate(scales.data<double>()[i], emphasis, out.data<double>() + start);
    });
    return {Tensor(out)};
  }
};

struct Rnnt : RnntOptions {
  static constexpr std::string_view name = "rnnt_loss";
  static constexpr Check check{name};

  Spec infer(const Tensor& input, const Tensor& labels, const Tensor& input_lengths,
             const Tensor& label_lengths) const {
    check_floating(check, input);
    check.value(input.rank() == 4 && input.shape(2) != 0,
                "needs an input of [samples, steps, symbols + 1, classes], got shape ",
                input.shape());
    const int64_t samples = input.shape(0);
    check.value(labels.rank() == 2 && agree(labels.shape(0), samples) &&
                    agree(input_lengths.size(), samples) && agree(label_lengths.size(), samples),
                "needs a row of labels and two lengths for each sample of an input of shape ",
                input.shape());
    for (const Tensor& integers : {labels, input_lengths, label_lengths}) {
      check.type(is_integer(integers.dtype()), "labels and lengths must be integers, got ",
                 integers.dtype());
    }
    check.value(blank >= 0 && (input.shape(3) == kUnknown || blank < input.shape(3)), "blank ",
                blank, " is not a class of an input of shape ", input.shape());
    return {{samples}, input.dtype()};
  }

  /// For each sample and column, the blank and the next symbol, or past the label another blank.
  Positions moves_of(const Tensor& labels, const Positions& symbols, const Shape& input) const {
    const Positions given = read_integers(check, labels);
    Positions classes(static_cast<size_t>(input[0] * input[2] * 2), blank);
    for (int64_t i = 0; i < input[0]; ++i) {
      for (int64_t k = 0; k < symbols.data()[i]; ++k) {
        const int64_t symbol = given.data()[i * labels.shape(1) + k];
        check.value(symbol >= 0 && symbol < input[3], "label ", symbol, " is out of range for ",
                    input[3], " classes");
        classes.data()[(i * input[2] + k) * 2 + 1] = symbol;
      }
    }
    return classes;
  }

  /// Padding may hold anything, and a softmax of NaN would put that in the gradient.
  static Tensor normalized(const Tensor& logits, const Positions& steps, const Positions& symbols) {
    const auto places = [&](int axis) { return arange(0, logits.shape(axis), 1, DType::Int64); };
    const auto by_sample = [](const Positions& x) { return unsqueeze(integer_vector(x), {1, 2}); };
    const Tensor is_used = logical_and(less_than(unsqueeze(places(1), {1}), by_sample(steps)),
                                       less_equal(places(2), by_sample(symbols)));
    return log_softmax(where(unsqueeze(is_used, {3}), logits, 0));
  }

  Tensor expand(const Tensor& input, const Tensor& labels, const Tensor& input_lengths,
                const Tensor& label_lengths) const {
    const Shape& shape = input.shape();
    const Positions steps = read_lengths(check, input_lengths, "an input's", 1, shape[1]);
    const Positions symbols =
        read_lengths(check, label_lengths, "a label's", 0, std::min(labels.shape(1), shape[2] - 1));
    const Tensor index =
        reshape(integer_vector(moves_of(labels, symbols, shape)), {shape[0], 1, shape[2], 2});
    const Tensor wide = widen(check, input);
    const Tensor logs = input.place().is_gpu() ? normalized(wide, steps, symbols) : wide;
    const Paths paths{steps, symbols, 1 + fastemit_lambda};
    return cast(call(paths, take_along_axis(logs, index, 3)), input.dtype());
  }
};

}  // namespace

Tensor rnnt_loss(const Tensor& input, const Tensor& labels, const Tensor& input_lengths,
                 const Tensor& label_lengths, const RnntOptions& options) {
  return call(Rnnt{options}, input, labels, input_lengths, label_lengths);
}

}  // namespace umiak
