#include "bindings/ops/loss.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sequence/ctc.h"
#include "umiak/ops/sequence/rnnt.h"

namespace umiak::python {

namespace {

using Weight = std::optional<Tensor>;

Tensor softmax_as(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  return softmax(dtype ? cast(x, *dtype) : x, axis);
}

/// Labels that were read from a file are often floats. Those that are no whole numbers stay so, and
/// are refused.
Tensor as_classes(const Tensor& label, const Tensor& input) {
  if (!is_floating(label.dtype()) || !label.is_dense() || label.shape() == input.shape())
    return label;
  const Tensor classes = cast(label.detach(), DType::Int64);
  return all(equal(classes, label)).item().integer() != 0 ? classes : label;
}

const Family kLoss([](Api& api) {
  api.functional(
      "softmax(x, axis=-1, dtype=None, name=None)",
      "Returns exp(x) over its sum along `axis`, after a cast to `dtype` if there is one. So "
      "that a loss on it trains, a logit above -1e20 counts as at most 64 below the largest, or "
      "512 in float64.",
      softmax_as);
  api.method(
      "softmax(x, axis=None, dtype=None)",
      "Returns `functional.softmax`, by default along axis 0 for ranks up to 1 and for rank 3, "
      "and along axis 1 for the others.",
      [](const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
        return softmax_as(x, axis.value_or(x.rank() <= 1 || x.rank() == 3 ? 0 : 1), dtype);
      });
  api.functional("log_softmax(x, axis=-1, dtype=None, name=None)",
                 "Returns the logarithm of `softmax`, accurate where that rounds to zero.",
                 [](const Tensor& x, int64_t axis, std::optional<DType> dtype) {
                   return log_softmax(dtype ? cast(x, *dtype) : x, axis);
                 });

  api.functional(
      "cross_entropy(input, label, weight=None, ignore_index=-100, reduction='mean', "
      "soft_label=False, axis=-1, use_softmax=True, label_smoothing=0.0, name=None)",
      "Returns minus the log-probability of each label: a class index, or with `soft_label` a "
      "distribution. The mean divides by the number, or the total weight, of the samples that are "
      "not ignored.",
      [](const Tensor& input, const Tensor& label, const Weight& weight, int64_t ignore_index,
         LossReduction reduction, bool soft_label, int64_t axis, bool use_softmax,
         double label_smoothing) {
        return cross_entropy(
            input, soft_label ? label : as_classes(label, input), weight.value_or(Tensor()),
            {ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing});
      });
  api.functional(
      "softmax_with_cross_entropy(logits, label, soft_label=False, ignore_index=-100, "
      "numeric_stable_mode=True, return_softmax=False, axis=-1)",
      "Returns each sample's `cross_entropy`, and the softmax too on request. It is always "
      "computed in the stable way.",
      [](const Tensor& logits, const Tensor& label, bool soft_label, int64_t ignore_index,
         bool /*numeric_stable_mode*/, bool return_softmax,
         int64_t axis) -> std::variant<Tensor, Tuple> {
        Tensor losses =
            cross_entropy(logits, label, {}, {ignore_index, LossReduction::None, soft_label, axis});
        if (return_softmax) return Tuple{{losses, softmax(logits, axis)}};
        return losses;
      });
  api.functional(
      "nll_loss(input, label, weight=None, ignore_index=-100, reduction='mean', name=None)",
      "Returns minus the element of axis 1 that each label names. The mean leaves ignored samples "
      "out.",
      [](const Tensor& input, const Tensor& label, const Weight& weight, int64_t ignore_index,
         LossReduction reduction) {
        return nll_loss(input, label, weight.value_or(Tensor()), ignore_index, reduction);
      });
  api.functional(
      "binary_cross_entropy(input, label, weight=None, reduction='mean', name=None)",
      "Returns the cross-entropy of probabilities in [0, 1], whose logarithms stop at -100.",
      [](const Tensor& input, const Tensor& label, const Weight& weight, LossReduction reduction) {
        return binary_cross_entropy(input, label, weight.value_or(Tensor()), reduction);
      });
  api.functional(
      "binary_cross_entropy_with_logits(logit, label, weight=None, reduction='mean', "
      "pos_weight=None, name=None)",
      "Returns the cross-entropy of `sigmoid(logit)`, accurate for any logit. "
      "`pos_weight` scales the term of the positive class.",
      [](const Tensor& logit, const Tensor& label, const Weight& weight, LossReduction reduction,
         const Weight& pos_weight) {
        return binary_cross_entropy_with_logits(logit, label, weight.value_or(Tensor()), reduction,
                                                pos_weight.value_or(Tensor()));
      });
  api.functional(
      "ctc_loss(log_probs, labels, input_lengths, label_lengths, blank=0, reduction='mean', "
      "norm_by_times=False, zero_infinity=False)",
      "Returns minus the log-probability of all alignments of each label. `log_probs` is [steps, "
      "samples, classes] and passes through a softmax first. A label that does not fit in its "
      "steps has no loss. The mean first divides each loss by its label's length, and "
      "`norm_by_times` divides only the gradient, by the sample's steps.",
      [](const Tensor& logits, const Tensor& labels, const Tensor& input_lengths,
         const Tensor& label_lengths, int64_t blank, LossReduction reduction, bool norm_by_times,
         bool zero_infinity) {
        return ctc_loss({logits, labels, input_lengths, label_lengths}, {blank, norm_by_times},
                        reduction, zero_infinity);
      });
  api.functional(
      "rnnt_loss(input, label, input_lengths, label_lengths, blank=0, fastemit_lambda=0.001, "
      "reduction='mean', name=None)",
      "Returns minus the log-probability of all the ways in which a transducer emits each label. "
      "`input` has log-probabilities, as [samples, steps, symbols + 1, classes]; a GPU normalises "
      "them first. `fastemit_lambda` enlarges only the gradient of emitting a symbol.",
      [](const Tensor& input, const Tensor& labels, const Tensor& input_lengths,
         const Tensor& label_lengths, int64_t blank, double lambda, LossReduction reduction) {
        return reduce_losses(
            rnnt_loss(input, labels, input_lengths, label_lengths, {blank, lambda}), reduction);
      });
  api.functional("mse_loss(input, label, reduction='mean', name=None)",
                 "Returns the squared difference.", mse_loss);
  api.functional("l1_loss(input, label, reduction='mean', name=None)",
                 "Returns the absolute difference.", l1_loss);
});

}  // namespace
}  // namespace umiak::python
