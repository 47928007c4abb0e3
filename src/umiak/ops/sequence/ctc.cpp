#include "umiak/ops/sequence/ctc.h"

#include <numeric>

#include "umiak/core/parallel.h"
#include "umiak/dispatch/call.h"
#include "umiak/kernels/host/ctc.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/sequence/lengths.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Scores for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 10;

/// The losses, from scores of [steps, samples, columns]: the log-probabilities of a sample's blank
/// and symbols alone. So only those go to the host, however many classes there are.
struct Alignments {
  static constexpr std::string_view name = "ctc_alignments";
  static constexpr bool needs_values = true;
  static constexpr Keep keep = Keep::inputs();
  /// The class of each column, for each sample.
  Positions classes;
  Positions steps;
  Positions symbols;
  bool norm_by_times;

  /// Calls `visit(sample, its lattice)`.
  template <class Visit>
  void each(const Array& scores, const Visit& visit) const {
    const Array wide = on_host(scores, DType::Float64);
    const int64_t samples = scores.shape(1);
    const int64_t columns = scores.shape(2);
    const int64_t grain = grain_for(kGrain, scores.shape(0) * columns);
    parallel_for(samples, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t* blank = classes.data() + i * columns;
        visit(i, host::CtcLattice(wide.data<double>() + i * columns, steps.data()[i],
                                  samples * columns, {blank + 1, blank + 1 + symbols.data()[i]},
                                  *blank));
      }
    });
  }

  static Spec infer(const Tensor& scores) { return {{scores.shape(1), 1}, scores.dtype()}; }

  void run(const Backend& on, const Array& scores, const Array& out) const {
    const Array costs({out.shape(), DType::Float64}, Place{});
    each(scores, [&](int64_t i, const host::CtcLattice& lattice) {
      costs.data<double>()[i] = lattice.cost();
    });
    on.copy(to_place(costs, out.place()), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad_enabled()) {
      Check{"ctc_loss"}.fail(ErrorKind::NotImplemented, "has no gradient of second order");
    }
    const Array scales = on_host(grad.array(), DType::Float64);
    const Array out = backend_for(Place{}).zeros({saved.spec(0).shape, DType::Float64}, Place{});
    each(saved.input(0).array(), [&](int64_t i, const host::CtcLattice& lattice) {
      const int64_t divisor = norm_by_times ? std::max<int64_t>(1, steps.data()[i]) : 1;
      lattice.differentiate(scales.data<double>()[i] / static_cast<double>(divisor),
                            out.data<double>() + i * out.shape(2));
    });
    return {Tensor(out)};
  }
};

struct WarpCtc : CtcOptions {
  static constexpr std::string_view name = "warpctc";
  static constexpr Check check{"ctc_loss"};

  Spec infer(const Tensor& logits, const Tensor& labels, const Tensor& input_lengths,
             const Tensor& label_lengths) const {
    check_floating(check, logits);
    check.value(logits.rank() == 3, "needs logits of [steps, samples, classes], got shape ",
                logits.shape());
    const int64_t samples = logits.shape(1);
    check.value(labels.rank() == 2 && agree(labels.shape(0), samples), "needs a row of labels for ",
                "each sample of logits of shape ", logits.shape(), ", got shape ", labels.shape());
    for (const Tensor& lengths : {input_lengths, label_lengths}) {
      check.value(agree(lengths.size(), samples), "needs a length for each sample of logits of ",
                  "shape ", logits.shape(), ", got shape ", lengths.shape());
    }
    for (const Tensor& integers : {labels, input_lengths, label_lengths}) {
      check.type(is_integer(integers.dtype()), "labels and lengths must be integers, got ",
                 integers.dtype());
    }
    check.value(blank >= 0 && (logits.shape(2) == kUnknown || blank < logits.shape(2)), "blank ",
                blank, " is not a class of logits of shape ", logits.shape());
    return {{samples, 1}, logits.dtype()};
  }

  /// For each sample the blank, its symbols, and the blank again up to `columns`.
  Positions classes_of(const Tensor& labels, const Positions& symbols, int64_t columns,
                       int64_t count) const {
    const Positions given = read_integers(check, labels);
    Positions classes(symbols.size() * static_cast<size_t>(columns), blank);
    for (int64_t i = 0; i < std::ssize(symbols); ++i) {
      for (int64_t k = 0; k < symbols.data()[i]; ++k) {
        const int64_t symbol = given.data()[i * labels.shape(1) + k];
        check.value(symbol >= 0 && symbol < count, "label ", symbol, " is out of range for ", count,
                    " classes");
        classes.data()[i * columns + 1 + k] = symbol;
      }
    }
    return classes;
  }

  /// Padding may hold anything, and a softmax of NaN would put that in the gradient.
  static Tensor without_padding(const Tensor& logits, const Positions& steps) {
    const int64_t longest = logits.shape(0);
    if (std::ranges::count(steps, longest) == std::ssize(steps)) return logits;
    Positions times(static_cast<size_t>(longest));
    std::iota(times.begin(), times.end(), 0);
    const Tensor is_used = less_than(unsqueeze(integer_vector(times), {1}), integer_vector(steps));
    return where(unsqueeze(is_used, {2}), logits, 0);
  }

  Tensor expand(const Tensor& logits, const Tensor& labels, const Tensor& input_lengths,
                const Tensor& label_lengths) const {
    const Positions steps = read_lengths(check, input_lengths, "an input's", 0, logits.shape(0));
    const Positions symbols = read_lengths(check, label_lengths, "a label's", 0, labels.shape(1));
    const int64_t columns = 1 + (symbols.empty() ? 0 : std::ranges::max(symbols));
    const Positions classes = classes_of(labels, symbols, columns, logits.shape(2));
    const Tensor index = reshape(integer_vector(classes), {1, logits.shape(1), columns});
    const Tensor logs = log_softmax(without_padding(widen(check, logits), steps));
    const Alignments alignments{classes, steps, symbols, norm_by_times};
    return cast(call(alignments, take_along_axis(logs, index, 2)), logits.dtype());
  }
};

}  // namespace

Tensor warpctc(const CtcBatch& batch, const CtcOptions& options) {
  return call(WarpCtc{options}, batch.logits, batch.labels, batch.input_lengths,
              batch.label_lengths);
}

Tensor ctc_loss(const CtcBatch& batch, const CtcOptions& options, LossReduction reduction,
                bool zero_infinity) {
  Tensor losses = squeeze(warpctc(batch, options), {1});
  if (zero_infinity) losses = where(isinf(losses), 0, losses);
  if (reduction == LossReduction::Mean) {
    losses = losses / cast(maximum(flatten(batch.label_lengths), 1), losses.dtype());
  }
  return reduce_losses(losses, reduction);
}

}  // namespace umiak
