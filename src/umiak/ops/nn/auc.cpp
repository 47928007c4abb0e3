#include "umiak/ops/nn/auc.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/copy.h"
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

  /// Adds a batch's counts, and returns the part of `counts` that holds the totals.
  Tensor add_batch(const Tensor& counts, const Tensor& batch) const {
    const Tensor flat = reshape(counts, {-1});
    const auto row = [&](int64_t which) { return narrow(flat, 0, which * buckets, buckets); };
    assign(row(window), row(window) + batch);
    if (window > 0) {
      const Tensor steps = narrow(flat, 0, flat.size() - 1, 1);
      const Tensor oldest = row(remainder(steps, window).item().integer());
      assign(row(window), row(window) - oldest);
      assign(oldest, batch);
      assign(steps, steps + 1);
    }
    return row(window);
  }

  Tensors expand(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
                 const Tensor& negatives) const {
    const NoGrad untracked;
    const Tensor scores = getitem(predictions, {Slice{}, int64_t{-1}});
    Check{name}.value(all(equal(clip(scores, 0, 1), scores)).item().integer() != 0,
                      "needs predictions in [0, 1]");
    const Tensor bucket =
        cast(cast(scores, compute_dtype(scores.dtype())) * (buckets - 1), DType::Int64);
    const auto count = [&](const Tensor& chosen) {
      return bincount(getitem(bucket, {reshape(chosen, {-1})}), {}, buckets);
    };
    const Tensor ups = clone(positives);
    const Tensor downs = clone(negatives);
    return {area_of(add_batch(ups, count(greater_than(labels, 0))),
                    add_batch(downs, count(equal(labels, 0)))),
            ups, downs};
  }
};

}  // namespace

Auc update_auc(const Tensor& predictions, const Tensor& labels, const Tensor& positives,
               const Tensor& negatives, int64_t buckets, int64_t window) {
  Check{"auc"}.value(buckets > 1 && window >= 0 && window < INT32_MAX,
                     "needs at least one threshold, and steps that are not negative");
  const Tensors out = call(UpdateAuc{buckets, window}, predictions, labels, positives, negatives);
  return {out[0], out[1], out[2]};
}

}  // namespace umiak
