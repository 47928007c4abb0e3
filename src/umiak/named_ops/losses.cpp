// Losses, each with a value for every sample.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/nn/loss.h"
#include "umiak/ops/nn/pair_loss.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

/// With size 1 on the axis of the classes.
Tensor entropy(Op op, const Tensor& x, bool takes_logits) {
  const int axis = op.check.axis(op.integer("axis", -1), x.rank());
  // Paddle's programs pass an index on after they have smoothed the labels that it was for.
  const bool is_soft = op.flag("soft_label", false);
  const Tensor losses = cross_entropy(x, op.dense("Label"), {},
                                      {is_soft ? -100 : op.integer("ignore_index", -100),
                                       LossReduction::None, is_soft, axis, takes_logits});
  return reshaped(losses, x.shape().replace(axis, 1));
}

Tensor cross_entropy_of_probabilities(Op op) { return entropy(op, op.dense("X"), false); }

Tensors softmax_with_cross_entropy(Op op) {
  const Tensor logits = op.dense("Logits");
  if (!op.flag("use_softmax", true)) return {entropy(op, logits, false), logits};
  return {entropy(op, logits, true),
          op.has_output("Softmax") ? softmax(logits, op.integer("axis", -1)) : Tensor()};
}

Tensor binary_entropy(Op op) {
  const Tensor label = op.dense("Label");
  const Tensor ignored = equal(label, op.integer("ignore_index", -100));
  const Tensor x = op.dense("X");
  Tensor losses = binary_cross_entropy_with_logits(x, label, {}, LossReduction::None);
  // This weight is each element's own: the caller has already mixed it with 1 by the label.
  if (op.has_input("PosWeight")) losses = losses - (op.dense("PosWeight") - 1) * log_sigmoid(x);
  losses = masked_fill(losses, ignored, 0);
  if (!op.flag("normalize", false)) return losses;
  return losses / maximum(sum(logical_not(ignored), {}, false, losses.dtype()), 1);
}

Tensor rows_of(Op op, const Tensor& x) {
  op.check.value(x.rank() > 0, "needs a row for each sample");
  return reshaped(x, {x.shape(0), element_count(x.shape().erase(0))});
}

Tensor smooth_l1(Op op) {
  Tensor x = op.dense("X");
  Tensor y = op.dense("Y");
  if (const Tensor weight = op.optional("InsideWeight"); weight.defined()) {
    x = x * weight;
    y = y * weight;
  }
  const double sigma = op.real("sigma", 1);
  Tensor losses = smooth_l1_loss(x, y, LossReduction::None, 1 / (sigma * sigma), false);
  if (op.has_input("OutsideWeight")) losses = losses * op.dense("OutsideWeight");
  return sum(rows_of(op, losses), {1}, true);
}

Tensors cosine(Op op) {
  const Tensor x = rows_of(op, op.dense("X"));
  const Tensor y = rows_of(op, op.dense("Y"));
  op.check.value(agree(x.shape(1), y.shape(1)), "rows of ", x.shape(1), " and ", y.shape(1),
                 " elements have no angle");
  return {unsqueeze(cosine_similarity(x, y, 1, 0), {1}), vector_norm(x, 2, {1}, true),
          vector_norm(y, 2, {1}, true)};
}

}  // namespace

void register_losses() {
  register_operator(
      {"cross_entropy", "X Label", "Y", "soft_label ignore_index", cross_entropy_of_probabilities});
  register_operator({"cross_entropy2", "X Label", "Y XShape MatchX", "ignore_index",
                     cross_entropy_of_probabilities});
  register_operator({"softmax_with_cross_entropy", "Logits Label", "Loss Softmax",
                     "soft_label use_softmax numeric_stable_mode ignore_index axis",
                     softmax_with_cross_entropy});
  register_operator({"sigmoid_cross_entropy_with_logits", "X Label PosWeight", "Out",
                     "normalize ignore_index", binary_entropy});
  register_operator({"smooth_l1_loss", "X Y InsideWeight OutsideWeight", "Out Diff", "sigma",
                     smooth_l1, LodRule::None});
  register_operator({"huber_loss", "X Y", "Out Residual", "delta", [](Op op) {
                       return smooth_l1_loss(op.dense("X"), op.dense("Y"), LossReduction::None,
                                             op.real("delta"), true);
                     }});
  register_operator({"log_loss", "Predicted Labels", "Loss", "epsilon", [](Op op) {
                       return log_loss(op.dense("Predicted"), op.dense("Labels"),
                                       op.real("epsilon"));
                     }});
  register_operator({"label_smooth", "X PriorDist", "Out", "epsilon", [](Op op) {
                       return label_smooth(op.dense("X"), op.optional("PriorDist"),
                                           op.real("epsilon", 0));
                     }});
  register_operator({"cos_sim", "X Y", "Out XNorm YNorm", "", cosine});
}

}  // namespace umiak::operators
