#include "umiak/ops/nn/auc.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// The share of pairs in which the positive sample scores higher; a tie counts half.
Tensor area_of(const Tensor& positive_counts, const Tensor& negative_counts) {
  const Tensor positives = cast(positive_counts, DType::Float64);
  const Tensor negatives = cast(negative_counts, DType::Float64);
  const Tensor ordered = sum(positives * (cumsum(negatives) - negatives / 2));
  return ordered / maximum(sum(positives) * sum(negatives), 1);
}

Tensor scores_in(const Tensor& predictions) { return getitem(predictions, {Slice{}, int64_t{-1}}); }
Tensor is_score(const Tensor& x) { return equal(clip(x, 0, 1), x); }

struct UpdateAuc {
  static constexpr std::string_view name = "auc";
  int64_t buckets;
  int64_t window;
  UMIAK_FIELDS(buckets, window)

  Specs infer(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
              const Tensor& negatives) const {
    const Check check{name};
    check.type(is_floating(predictions.dtype()) && is_integer(labels.dtype()),
               "needs floating predictions and integer labels, got ", predictions.dtype(), " and ",
               labels.dtype());
    check.value(predictions.rank() == 2 && predictions.shape(1) != 0 &&
                    agree(predictions.shape(0), labels.size()),
                "needs a row of predictions for each label, got shapes ", predictions.shape(),
                " and ", labels.shape());
    const int64_t size = element_count({window + 1, buckets}) + (window > 0 ? 1 : 0);
    for (const Tensor& counts : {positives, negatives}) {
      check.value(counts.dtype() == DType::Int64 && counts.size() == size, "needs ", size,
                  " int64 counts, got ", counts.dtype(), counts.shape());
    }
    return {{{}, DType::Float64}, positives.spec(), negatives.spec()};
  }

  Tensors expand(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
                 const Tensor& negatives) const {
    const NoGrad untracked;
    Check{name}.value(all(is_score(scores_in(predictions))).item().integer() != 0,
                      "needs predictions in [0, 1]");
    return auc_by_parts(Tensors{predictions, labels, positives, negatives}, buckets, window);
  }
};

/// Returns the counts after a batch with those, and the totals among them.
std::pair<Tensor, Tensor> with_batch(const Tensor& counts, const Tensor& batch, int64_t window) {
  if (window == 0) {
    const Tensor totals = reshape(counts, {-1}) + batch;
    return {reshape(totals, counts.shape()), totals};
  }
  const Tensor flat = reshape(counts, {-1});
  const Tensor steps = narrow(flat, 0, flat.size() - 1, 1);
  const Tensor is_oldest = equal(arange(0, window, 1, DType::Int64), remainder(steps, window));
  const Tensor rows = where(unsqueeze(is_oldest, {1}), batch,
                            reshape(narrow(flat, 0, 0, window * batch.size()), {window, -1}));
  const Tensor totals = sum(rows, {0});
  return {reshape(concat(Tensors{reshape(rows, {-1}), totals, steps + 1}, 0), counts.shape()),
          totals};
}

}  // namespace

Tensors auc_by_parts(TensorList inputs, int64_t buckets, int64_t window) {
  const NoGrad untracked;
  const Tensor scores = cast(scores_in(inputs[0]), compute_dtype(inputs[0].dtype()));
  const Tensor labels = reshape(inputs[1], {-1});
  const Tensor bucket = cast(where(is_score(scores), scores * (buckets - 1), -1), DType::Int64);
  const auto add = [&](const Tensor& counts, const Tensor& chosen) {
    const Tensor batch = bincount(where(chosen, bucket, buckets), {}, buckets + 1);
    return with_batch(counts, narrow(reshape(batch, {buckets + 1}), 0, 0, buckets), window);
  };
  const auto [ups, positives] = add(inputs[2], greater_than(labels, 0));
  const auto [downs, negatives] = add(inputs[3], equal(labels, 0));
  return {area_of(positives, negatives), ups, downs};
}

Auc update_auc(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
               const Tensor& negatives, int64_t buckets, int64_t window) {
  Check{"auc"}.value(buckets > 1 && window >= 0 && window < INT32_MAX,
                     "needs at least one threshold, and steps that are not negative");
  const Tensors out = call(UpdateAuc{buckets, window}, predictions, labels, positives, negatives);
  return {out[0], out[1], out[2]};
}

}  // namespace umiak
