#include "umiak/ops/nn/pair_loss.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Refuses a label that would broadcast, which is nearly always a mistake: [n] against [n, 1].
struct MatchedLabel {
  static constexpr std::string_view name = "matched_label";
  Check check;
  UMIAK_FIELDS(check)

  Spec infer(const Tensor& input, const Tensor& label) const {
    check.value(agree(input.shape(), label.shape()), "label must have the input's shape ",
                input.shape(), ", got ", label.shape());
    check.type(is_floating(label.dtype()), "label must be floating, got ", label.dtype());
    return {label.shape(), compute_dtype(label.dtype())};
  }

  Tensor expand(const Tensor& /*input*/, const Tensor& label) const { return widen(check, label); }
};

Tensor matched(const Check& check, const Tensor& input, const Tensor& label) {
  return call(MatchedLabel{check}, input, label);
}

/// Undoes the widening of `input`, unless another operand was wider still.
Tensor narrow_like(const Tensor& result, const Tensor& input) {
  return result.dtype() == compute_dtype(input.dtype()) ? cast(result, input.dtype()) : result;
}

struct BatchMean {
  static constexpr std::string_view name = "batch_mean";

  static Spec infer(const Tensor& losses) { return {{}, losses.dtype()}; }

  static Tensor expand(const Tensor& losses) {
    const int64_t samples = losses.rank() == 0 ? 1 : losses.shape(0);
    const Tensor wide = widen(Check{name}, losses);
    // The sum could overflow.
    return cast(losses.size() == 0 ? sum(wide) / samples : mean(wide) * (losses.size() / samples),
                losses.dtype());
  }
};

/// Of two tensors of one shape and dtype.
struct CosineSimilarity {
  static constexpr std::string_view name = "cosine_similarity";
  int axis;
  double epsilon;
  UMIAK_FIELDS(axis, epsilon)

  Spec infer(const Tensor& x, const Tensor& /*y*/) const {
    return {x.shape().erase(axis), x.dtype()};
  }

  Tensor expand(const Tensor& x, const Tensor& y) const {
    if (is_at_hand(x)) {
      const Tensor x_norm = vector_norm(x, 2, {axis});
      const Tensor y_norm = vector_norm(y, 2, {axis});
      const Tensor norms = x_norm * y_norm;
      // The norms bound the products. With their square in range, so is what the gradient divides.
      const Tensor of_zeros = equal(minimum(x_norm.detach(), y_norm.detach()), 0);
      if (is_within_range(square(norms.detach()) + of_zeros, 0)) {
        return sum(x * y, {axis}) / clip(norms, epsilon, std::nullopt);
      }
    }
    return rescaled_cosine(x, y, axis, epsilon);
  }
};

struct LabelSmooth {
  static constexpr std::string_view name = "label_smooth";
  static constexpr bool keeps_lod = true;
  double epsilon;
  UMIAK_FIELDS(epsilon)

  Spec infer(const Tensor& label, TensorList priors) const {
    const Check check{name};
    check_floating(check, label);
    check.value(epsilon >= 0 && epsilon <= 1, "epsilon must lie in [0, 1], got ", epsilon);
    check.value(label.rank() > 0, "the label needs an axis of classes");
    for (const Tensor& prior : priors) {
      check.value(agree(element_count(prior.shape()), label.shape().back()), "a prior of shape ",
                  prior.shape(), " does not fit ", label.shape().back(), " classes");
    }
    return label.spec();
  }

  Tensor expand(const Tensor& label, TensorList priors) const {
    const Check check{name};
    const int64_t classes = label.shape().back();
    const Operand share = priors.empty()
                              ? Operand(epsilon / static_cast<double>(classes))
                              : Operand(epsilon * reshape(widen(check, priors[0]), {classes}));
    return cast((1 - epsilon) * widen(check, label) + share, label.dtype());
  }
};

}  // namespace

Tensor log_loss(const Tensor& input, const Tensor& label, double epsilon) {
  const Check check{"log_loss"};
  const Tensor x = widen(check, input);
  const Tensor y = matched(check, input, label.detach());
  return narrow_like((y - 1) * log(1 - x + epsilon) - y * log(x + epsilon), input);
}

Tensor smooth_l1_loss(const Tensor& input, const Tensor& label, LossReduction reduction,
                      double delta, bool is_huber) {
  const Check check{"smooth_l1_loss"};
  check.value(delta > 0, "delta must be positive, got ", delta);
  const Tensor error = widen(check, input) - matched(check, input, label);
  const Tensor held = clip(error, -delta, delta);
  const Tensor losses = held * (error - 0.5 * held);
  return narrow_like(reduce_losses(is_huber ? losses : losses / delta, reduction), input);
}

Tensor kl_div(const Tensor& input, const Tensor& label, LossReduction reduction, bool log_target) {
  const Check check{"kl_div"};
  const Tensor x = widen(check, input);
  const Tensor y = matched(check, input, label.detach());
  const Tensor absent = less_equal(y, log_target ? -std::numeric_limits<double>::infinity() : 0.0);
  const Tensor safe = where(absent, 1, y);
  const Tensor terms = log_target ? exp(safe) * (safe - x) : safe * (log(safe) - x);
  return narrow_like(reduce_losses(where(absent, 0, terms), reduction), input);
}

Tensor batch_mean(const Tensor& losses) { return call(BatchMean{}, losses); }

Tensor margin_ranking_loss(const Tensor& input, const Tensor& other, const Tensor& label,
                           double margin, LossReduction reduction) {
  const Check check{"margin_ranking_loss"};
  const Tensor lead = widen(check, input) - widen(check, other);
  const Tensor losses = relu(margin - cast(label, lead.dtype()) * lead);
  return narrow_like(reduce_losses(losses, reduction), input);
}

Tensor sigmoid_focal_loss(const Tensor& logit, const Tensor& label, const Tensor& normalizer,
                          double alpha, double gamma, LossReduction reduction) {
  const Check check{"sigmoid_focal_loss"};
  const Tensor x = widen(check, logit);
  const Tensor y = matched(check, logit, label);
  // At zero, a power below 1 has no finite gradient.
  const Tensor miss =
      clip(sigmoid(x) * (1 - y) + sigmoid(-x) * y, std::numeric_limits<float>::min(), std::nullopt);
  Tensor losses = binary_cross_entropy_with_logits(x, y, {}, LossReduction::None) *
                  scale(y, 2 * alpha - 1, 1 - alpha) * pow(miss, gamma);
  if (normalizer.defined()) {
    check.value(normalizer.rank() <= 1, "normalizer must have rank 0 or 1, got shape ",
                normalizer.shape());
    losses = losses / cast(normalizer, losses.dtype());
  }
  return narrow_like(reduce_losses(losses, reduction), logit);
}

Tensor label_smooth(const Tensor& label, const Tensor& prior, double epsilon) {
  return call(LabelSmooth{epsilon}, label, if_defined(prior));
}

Tensor cosine_similarity(const Tensor& x, const Tensor& y, int64_t axis, double epsilon) {
  const Check check{"cosine_similarity"};
  Tensors sides{widen(check, x), widen(check, y)};
  if (x.shape() != y.shape() || x.shape().contains(kUnknown)) sides = broadcast_tensors(sides);
  const DType dtype = promote_types(sides[0].dtype(), sides[1].dtype());
  const CosineSimilarity op{check.axis(axis, sides[0].rank()), epsilon};
  return narrow_like(call(op, cast(sides[0], dtype), cast(sides[1], dtype)), x);
}

}  // namespace umiak
