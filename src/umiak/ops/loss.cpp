// The losses that compare element with element. Those over classes are in cross_entropy.cpp.

#include "umiak/ops/loss.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/reduction.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

struct BinaryCrossEntropy {
  static constexpr Keep keep = Keep::inputs();
  static constexpr bool keeps_lod = true;
  /// Keeps the gradient finite at 0 and 1.
  static constexpr double kLeastVariance = 1e-12;
  std::string_view name;
  Check check;
  bool logits;

  Spec infer(const Tensor& x, const Tensor& label) const {
    check.value(agree(x.shape(), label.shape()), "label must have the input's shape ", x.shape(),
                ", got ", label.shape());
    return x.spec();
  }

  void run(const Backend& on, const Array& x, const Array& label, const Array& out) const {
    on.binary_cross_entropy(x, label, logits, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor label = saved.input(1);
    return {grad *
            (logits ? sigmoid(x) - label : (x - label) / maximum(x * (1 - x), kLeastVariance))};
  }
};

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
  const Tensor losses =
      call(BinaryCrossEntropy{"bce_loss", check, false}, x, widen_like(check, label.detach(), x));
  return cast(reduce_losses(weighted(check, losses, weight), reduction), input.dtype());
}

Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                        const Tensor& weight, LossReduction reduction,
                                        const Tensor& pos_weight) {
  const Check check{"binary_cross_entropy_with_logits"};
  const Tensor x = widen(check, logit);
  const Tensor y = widen_like(check, label.detach(), x);
  Tensor losses = call(BinaryCrossEntropy{"sigmoid_cross_entropy_with_logits", check, true}, x, y);
  if (pos_weight.defined()) {
    losses = losses - (widen_like(check, pos_weight.detach(), x) - 1) * y * log_sigmoid(x);
  }
  return cast(reduce_losses(weighted(check, losses, weight), reduction), logit.dtype());
}

Tensor mse_loss(const Tensor& input, const Tensor& label, LossReduction reduction) {
  return reduce_losses(square(input - label), reduction);
}

Tensor l1_loss(const Tensor& input, const Tensor& label, LossReduction reduction) {
  return reduce_losses(abs(input - label), reduction);
}

}  // namespace umiak
