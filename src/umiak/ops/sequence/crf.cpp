#include "umiak/ops/sequence/crf.h"

#include "umiak/core/host_vector.h"
#include "umiak/core/parallel.h"
#include "umiak/dispatch/call.h"
#include "umiak/kernels/host/crf.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Moves for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 17;

/// Runs of sequences that sum the weights' gradient apart, so that threads do not change it.
constexpr int64_t kShares = 16;

/// A batch and its field, on the host.
template <class Field>
class Batch {
 public:
  Batch(const Array& emissions, const Array& weights, const Positions& offsets)
      : emissions_(on_host(emissions, DType::Float64)),
        weights_(on_host(weights, DType::Float64)),
        offsets_(offsets),
        crf{weights_.data<double>(), weights.shape(1)} {}

  /// Calls `visit(share, sequence, first element of its emissions, its labels)` unless it is empty.
  template <class Label, class Visit>
  void each(Label* labels, const Visit& visit) const {
    const int64_t count = std::ssize(offsets_) - 1;
    const int64_t tags = weights_.shape(1);
    const int64_t grain = grain_for(kGrain, emissions_.size() * tags / kShares);
    parallel_for(kShares, grain, [&](int64_t begin, int64_t end) {
      for (int64_t share = begin; share < end; ++share) {
        for (int64_t i = count * share / kShares; i < count * (share + 1) / kShares; ++i) {
          const int64_t* offset = offsets_.data() + i;
          if (offset[1] == offset[0]) continue;
          visit(share, i, offset[0] * tags, std::span(labels + offset[0], labels + offset[1]));
        }
      }
    });
  }

  const double* emissions(int64_t first) const { return emissions_.data<double>() + first; }

 private:
  Array emissions_;
  Array weights_;
  const Positions& offsets_;

 public:
  Field crf;
};

Array host_zeros(const Shape& shape) {
  return backend_for(Place{}).zeros({shape, DType::Float64}, Place{});
}

struct CrfCost {
  static constexpr std::string_view name = "linear_chain_crf";
  static constexpr Keep keep = Keep::inputs();
  Positions offsets;
  Positions labels;
  UMIAK_FIELDS(offsets, labels)

  Spec infer(const Tensor& emissions, const Tensor& /*weights*/) const {
    return {{std::ssize(offsets) - 1, 1}, emissions.dtype()};
  }

  void run(const Backend& on, const Array& emissions, const Array& weights,
           const Array& out) const {
    const Batch<host::Crf> batch(emissions, weights, offsets);
    const Array costs = host_zeros(out.shape());
    batch.each(labels.data(), [&](int64_t /*share*/, int64_t i, int64_t first, auto path) {
      costs.data<double>()[i] = batch.crf.cost(batch.emissions(first), path);
    });
    on.copy(to_place(costs, out.place()), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad_enabled())
      Check{name}.fail(ErrorKind::NotImplemented, "has no gradient of second order");
    const Batch<host::Crf> batch(saved.input(0).array(), saved.input(1).array(), offsets);
    const Array scales = on_host(grad.array(), DType::Float64);
    const Array emissions = host_zeros(saved.spec(0).shape);
    const Array weights = host_zeros(saved.spec(1).shape.insert(0, kShares));
    batch.each(labels.data(), [&](int64_t share, int64_t i, int64_t first, auto path) {
      batch.crf.differentiate(batch.emissions(first), path, scales.data<double>()[i],
                              emissions.data<double>() + first,
                              weights.select(0, share).data<double>());
    });
    return {Tensor(emissions), Tensor(weights)};
  }
};

void check_field(const Check& check, const Tensor& emissions, const Tensor& weights) {
  check_floating(check, emissions);
  check_same_dtype(check, emissions, weights);
  check.value(emissions.rank() == 2 && emissions.shape(1) > 0,
              "needs a row of scores for each step, got shape ", emissions.shape());
  const Shape shape{2 + emissions.shape(1), emissions.shape(1)};
  check.value(weights.shape() == shape, "needs transitions of shape ", shape, ", got ",
              weights.shape());
}

}  // namespace

Tensor crf_cost(const Tensor& emissions, const Tensor& weights, const Tensor& labels) {
  const Check check{CrfCost::name};
  check_field(check, emissions, weights);
  const CrfCost op{sequences_of(check, emissions), read_integers(check, labels)};
  check.value(labels.size() == emissions.shape(0), "got ", labels.size(), " labels for ",
              emissions.shape(0), " steps");
  check.value(!labels.lod() || labels.lod()->back() == op.offsets,
              "the labels' sequences are not those of the emissions");
  for (const int64_t label : op.labels) {
    check.index(label >= 0 && label < emissions.shape(1), "label ", label, " is out of range for ",
                emissions.shape(1), " tags");
  }
  return call(op, emissions, weights);
}

Tensor crf_decode(const Tensor& emissions, const Tensor& weights) {
  const Check check{"crf_decoding"};
  check_field(check, emissions, weights);
  const Batch<host::Viterbi> batch(emissions.array(), weights.array(),
                                   sequences_of(check, emissions));
  Positions labels(static_cast<size_t>(emissions.shape(0)));
  batch.each(labels.data(), [&](int64_t /*share*/, int64_t /*i*/, int64_t first, auto path) {
    batch.crf.decode(batch.emissions(first), path);
  });
  return with_lod(unsqueeze(integer_vector(labels), {1}), *emissions.lod());
}

}  // namespace umiak
