// The losses that compare element with element. Those over classes are in cross_entropy.cpp.

#include "umiak/ops/nn/loss.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

Spec loss_of_each(const Check& check, const Tensor& x, const Tensor& label) {
  check.value(agree(x.shape(), label.shape()), "label must have the input's shape ", x.shape(),
              ", got ", label.shape());
  return x.spec();
}

struct LogitLoss {
  static constexpr std::string_view name = "sigmoid_cross_entropy_with_logits";
  static constexpr Keep keep = Keep::inputs();
  static constexpr bool keeps_lod = true;
  Check check;
  UMIAK_FIELDS(check)

  Spec infer(const Tensor& x, const Tensor& label) const { return loss_of_each(check, x, label); }

  static void run(const Backend& on, const Array& x, const Array& label, const Array& out) {
    on.binary_cross_entropy(x, label, true, out);
  }

  static Grads backward(const Tensor& grad, const Saved& saved) {
    return {grad * (sigmoid(saved.input(0)) - saved.input(1))};
  }
};

/// If `x` is a sigmoid's result, at most reshaped or cast, a tensor without values that takes
/// gradients to the sigmoid's input. A hook on the way must see all of them, and so rules that out.
Tensor logits_behind(const Tensor& x) {
  constexpr std::array<std::string_view, 5> kSameElements{"cast", "flatten", "reshape", "squeeze",
                                                          "unsqueeze"};
  if (!grad_enabled() || !x.needs_gradient()) return {};
  for (std::shared_ptr<GradNode> node = x.edge().node; node; node = node->inputs()[0].edge.node) {
    if (node->has_sink(0) && !node->sink(0).hooks.empty()) break;
    // By address, as a user's own rule may have the same name.
    if (node->name().data() == name_of(UnaryOp::Sigmoid).data()) {
      const Spec spec = Saved(node).spec(0);
      if (!is_floating(spec.dtype) || element_count(spec.shape) != x.size()) break;
      Tensor logits(Array({{}, spec.dtype}, x.place()).broadcast_to(spec.shape));
      logits.set_edge(node->inputs()[0].edge);
      return logits;
    }
    if (std::ranges::count(kSameElements, node->name()) == 0) break;
  }
  return {};
}

/// The list holds `logits_behind(x)`, if there are any. A saturated sigmoid has lost its slope to
/// rounding, so there the gradient goes around it.
struct ProbabilityKernel {
  static constexpr std::string_view name = "bce_loss";
  static constexpr Keep keep = Keep::input(0) | Keep::input(1);
  /// Stands for the variance at 0, as in Paddle.
  static constexpr double kLeastVariance = 1e-12;

  static Spec infer(const Tensor& x, const Tensor& /*label*/, TensorList /*logits*/) {
    return x.spec();
  }

  static void run(const Backend& on, const Array& x, const Array& label, const Arrays& /*logits*/,
                  const Array& out) {
    on.binary_cross_entropy(x, label, false, out);
  }

  static Grads backward(const Tensor& grad, const Saved& saved) {
    const Tensor x = saved.input(0);
    const Tensor error = grad * (x - saved.input(1));
    const Tensor variance = x * (1 - x);
    const bool has_logits = saved.input_count() > 2 && saved.wants(2);
    // The quotient has to fit the sigmoid's dtype.
    const double least =
        has_logits && saved.spec(2).dtype == DType::Float16 ? 1e-3 : kLeastVariance;
    if (is_at_hand(x) && is_within_range(variance, least)) return {error / variance};
    if (has_logits) {
      const Tensor saturated = less_than(variance, least);
      return {where(saturated, 0, error) / where(saturated, 1, variance),
              {},
              reshape(where(saturated, error, 0), saved.spec(2).shape)};
    }
    // A softmax's least probability is divided by as it is. A probability of 1 may be short of that
    // by half a rounding step, and a smaller divisor would blow up the other classes' gradients.
    const bool single = x.dtype() == DType::Float32;
    const Tensor at_ends = scale(x.detach(), single ? 0x1p-25 : 0, kLeastVariance);
    return {error / where(greater_than(variance, single ? 1e-35 : 1e-300), variance, at_ends)};
  }
};

struct ProbabilityLoss {
  static constexpr std::string_view name = ProbabilityKernel::name;
  static constexpr bool keeps_lod = true;
  Check check;
  UMIAK_FIELDS(check)

  Spec infer(const Tensor& x, const Tensor& label) const { return loss_of_each(check, x, label); }

  static Tensor expand(const Tensor& x, const Tensor& label) {
    return call(ProbabilityKernel{}, x, label, if_defined(logits_behind(x)));
  }
};

struct MeanSquare {
  static constexpr std::string_view name = "mean_square";

  static Spec infer(const Tensor& x) { return {{}, x.dtype()}; }

  static Tensor expand(const Tensor& x) {
    if (is_at_hand(x)) {
      Tensor plain = mean(square(x));
      if (is_within_range(plain)) return plain;
    }
    return rescaled_mean_square(x, {}, false, x.size());
  }
};

/// `input - label`, which for 16-bit floats is in float32.
Tensor wide_difference(const Tensor& input, const Tensor& label) {
  const DType dtype = result_type(input, label);
  if (compute_dtype(dtype) == dtype) return input - label;
  return cast(input, compute_dtype(dtype)) - cast(label, compute_dtype(dtype));
}

Tensor narrowed(const Tensor& loss, const Tensor& input, const Tensor& label) {
  const DType dtype = result_type(input, label);
  return is_floating(dtype) ? cast(loss, dtype) : loss;
}

/// `other` in the dtype in which `x` is computed.
Tensor widen_like(const Check& check, const Tensor& other, const Tensor& x) {
  return cast(widen(check, other), compute_dtype(x.dtype()));
}

Tensor weighted(const Check& check, const Tensor& losses, const Tensor& weight) {
  return weight.defined() ? losses * widen_like(check, weight, losses) : losses;
}

}  // namespace

Tensor reduce_losses(const Tensor& losses, LossReduction reduction) {
  if (reduction == LossReduction::None) return losses;
  return reduction == LossReduction::Sum ? sum(losses) : mean(losses);
}

Tensor binary_cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight,
                            LossReduction reduction) {
  const Check check{"binary_cross_entropy"};
  const Tensor x = widen(check, input);
  const Tensor losses = call(ProbabilityLoss{check}, x, widen_like(check, label.detach(), x));
  return cast(reduce_losses(weighted(check, losses, weight), reduction), input.dtype());
}

Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                        const Tensor& weight, LossReduction reduction,
                                        const Tensor& pos_weight) {
  const Check check{"binary_cross_entropy_with_logits"};
  const Tensor x = widen(check, logit);
  const Tensor y = widen_like(check, label.detach(), x);
  Tensor losses = call(LogitLoss{check}, x, y);
  if (pos_weight.defined()) {
    losses = losses - (widen_like(check, pos_weight, x) - 1) * y * log_sigmoid(x);
  }
  return cast(reduce_losses(weighted(check, losses, weight), reduction), logit.dtype());
}

Tensor mse_loss(const Tensor& input, const Tensor& label, LossReduction reduction) {
  const Tensor error = wide_difference(input, label);
  const bool may_overflow = reduction == LossReduction::Mean && is_floating(error.dtype());
  return narrowed(
      may_overflow ? call(MeanSquare{}, error) : reduce_losses(square(error), reduction), input,
      label);
}

Tensor l1_loss(const Tensor& input, const Tensor& label, LossReduction reduction) {
  return narrowed(reduce_losses(abs(wide_difference(input, label)), reduction), input, label);
}

}  // namespace umiak
