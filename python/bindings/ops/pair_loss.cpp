#include "umiak/ops/nn/pair_loss.h"

#include "bindings/machinery/api.h"
#include "bindings/ops/loss.h"

namespace umiak::python {
namespace {

const Family kPairLoss([](Api& api) {
  api.functional("log_loss(input, label, epsilon=0.0001, name=None)",
                 "Returns the cross-entropy of probabilities, with `epsilon` in both logarithms.",
                 log_loss);
  api.functional("square_error_cost(input, label)", "Returns the squared differences.",
                 [](const Tensor& input, const Tensor& label) {
                   return mse_loss(input, label, LossReduction::None);
                 });
  api.functional(
      "smooth_l1_loss(input, label, reduction='mean', delta=1.0, is_huber=True, name=None)",
      "Returns a loss that is quadratic within `delta` of the label and linear beyond. Unless "
      "`is_huber`, it is divided by `delta`.",
      smooth_l1_loss);
  api.functional(
      "kl_div(input, label, reduction='mean', log_target=False, name=None)",
      "Returns `label * (log(label) - input)`. With `log_target`, the label is a logarithm. The "
      "reduction 'batchmean' divides the sum by the number of samples.",
      [](const Tensor& input, const Tensor& label, const std::string& reduction, bool log_target) {
        if (reduction == "batchmean") {
          return batch_mean(kl_div(input, label, LossReduction::None, log_target));
        }
        const auto usual =
            from_python<LossReduction>(to_python(reduction), {"kl_div", "reduction"});
        return kl_div(input, label, usual, log_target);
      });
  api.functional(
      "margin_ranking_loss(input, other, label, margin=0.0, reduction='mean', name=None)",
      "Returns `max(0, margin - label * (input - other))`.", margin_ranking_loss);
  api.functional(
      "sigmoid_focal_loss(logit, label, normalizer=None, alpha=0.25, gamma=2.0, reduction='sum', "
      "name=None)",
      "Returns the cross-entropy of `sigmoid(logit)` times the probability of a miss to the power "
      "`gamma`, over `normalizer`. Positives weigh `alpha`, and negatives `1 - alpha`.",
      [](const Tensor& logit, const Tensor& label, const std::optional<Tensor>& normalizer,
         double alpha, double gamma, LossReduction reduction) {
        return sigmoid_focal_loss(logit, label, normalizer.value_or(Tensor()), alpha, gamma,
                                  reduction);
      });
  api.functional(
      "label_smooth(label, prior_dist=None, epsilon=0.1, name=None)",
      "Returns `(1 - epsilon) * label + epsilon * prior_dist`, by default a uniform one.",
      [](const Tensor& label, const std::optional<Tensor>& prior, double epsilon) {
        return label_smooth(label, prior.value_or(Tensor()), epsilon);
      });
  api.functional("cosine_similarity(x1, x2, axis=1, eps=1e-08)",
                 "Returns the inner product along `axis` over the product of the norms, or over "
                 "`eps` if that is larger.",
                 cosine_similarity);
});

}  // namespace
}  // namespace umiak::python
