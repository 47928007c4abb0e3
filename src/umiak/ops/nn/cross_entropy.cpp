// The losses over classes. They compute with the class axis last.

#include "umiak/dispatch/call.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/nn/loss.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Stands for the logarithm of zero, as in Paddle. Being finite, it vanishes under a label of zero.
constexpr double kLogOfZero = -1e20;

Tensor classes_last(const Tensor& x, int axis) {
  if (axis == x.rank() - 1) return x;
  Dims order;
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) order.push_back(other);
  }
  return transpose(x, order.insert(order.rank(), axis));
}

Tensor finite_log(const Tensor& probabilities) {
  const Tensor zero = equal(probabilities, 0);
  return where(zero, kLogOfZero, log(where(zero, 1, probabilities)));
}

/// The labels, checked, with class 0 in place of the ignored one.
struct ClassIndices {
  static constexpr std::string_view name = "class_indices";
  Check check;
  ErrorKind error;
  int64_t classes;
  int64_t ignored;
  UMIAK_FIELDS(check, error, classes, ignored)

  Spec infer(const Tensor& labels) const { return labels.spec(); }

  void run(const Backend& on, const Array& labels, const Array& out) const {
    on.class_indices(check, error, labels, classes, ignored, out);
  }
};

/// The element of each row of the last axis that its index names.
Tensor pick(const Tensor& rows, const Tensor& indices) {
  return squeeze(take_along_axis(rows, unsqueeze(indices, {-1}), -1), {-1});
}

Tensor weights_at(const Tensor& weight, const Tensor& indices) {
  return reshape(gather(weight, flatten(indices)), indices.shape());
}

struct SoftmaxCrossEntropy {
  static constexpr std::string_view name = "softmax_with_cross_entropy";
  static constexpr Keep keep = Keep::inputs();
  int64_t ignored;
  UMIAK_FIELDS(ignored)

  Spec infer(const Tensor& logits, const Tensor& labels) const {
    return {labels.shape(), logits.dtype()};
  }

  void run(const Backend& on, const Array& logits, const Array& labels, const Array& out) const {
    on.cross_entropy(logits, labels, ignored, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor logits = saved.input(0);
    const Tensor labels = saved.input(1);
    if (grad_enabled()) {
      const Tensor counts = unsqueeze(not_equal(labels, ignored), {-1});
      const Tensor scale = where(counts, unsqueeze(grad, {-1}), 0);
      const Tensor indices = where(counts, unsqueeze(labels, {-1}), 0);
      return {exact_softmax(logits) * scale -
              add_along_axis(logits.shape(), indices, scale, logits.rank() - 1)};
    }
    const Tensor out(logits.spec(), logits.place());
    backend_for(out.place())
        .cross_entropy_grad(logits.array(), labels.array(), grad.array(), ignored, out.array());
    return {out};
  }
};

/// Each sample's loss before weighting, and its weight if the samples do not all count alike.
struct Samples {
  Tensor losses;
  Tensor weights;
  /// Without weights, the samples that count. The others have no loss.
  Tensor counted;

  Tensor reduce(LossReduction reduction, const Spec& result) const {
    const Tensor weighted = weights.defined() ? losses * weights : losses;
    if (reduction == LossReduction::None)
      return cast(reshape(weighted, result.shape), result.dtype);
    if (reduction == LossReduction::Sum || losses.size() == 0)
      return cast(sum(weighted), result.dtype);
    if (!weights.defined() && !counted.defined()) return cast(mean(losses), result.dtype);
    // A ratio of means, as the sums could overflow.
    const Tensor share = mean(weights.defined() ? weights : cast(counted, losses.dtype()));
    return cast(mean(weighted) / where(equal(share, 0), 1, share), result.dtype);
  }
};

void check_classes(const Check& check, const Tensor& input, int axis, TensorList weight) {
  check.type(is_floating(input.dtype()), "input must be floating, got ", input.dtype());
  check.value(input.shape(axis) != 0, "input of shape ", input.shape(), " has no classes");
  if (weight.empty()) return;
  check.type(is_floating(weight[0].dtype()), "weight must be floating, got ", weight[0].dtype());
  check.value(agree(weight[0].shape(), {input.shape(axis)}), "weight must have shape [",
              input.shape(axis), "], got ", weight[0].shape());
}

void check_class_labels(const Check& check, const Tensor& input, int axis, const Tensor& label) {
  check.value(agree(label.shape(), input.shape().erase(axis)) ||
                  agree(label.shape(), input.shape().replace(axis, 1)),
              "class labels for input ", input.shape(), " must have shape ",
              input.shape().erase(axis), " or ", input.shape().replace(axis, 1), ", got ",
              label.shape());
  check.type(is_integer(label.dtype()), "class labels must be integers, got ", label.dtype());
}

/// int64, and without the class axis.
Tensor plain_labels(const Tensor& label, const Tensor& input, int axis) {
  return cast(label.rank() == input.rank() ? squeeze(label, {axis}) : label, DType::Int64);
}

struct CrossEntropy {
  static constexpr std::string_view name = "cross_entropy";
  static constexpr Check kCheck{name};
  static constexpr bool keeps_lod = true;
  CrossEntropyOptions options;
  int axis;
  UMIAK_FIELDS(options, axis)

  /// With smoothing, the label itself tells which kind it is.
  bool is_soft(const Tensor& input, const Tensor& label) const {
    if (options.label_smoothing == 0) return options.soft_label;
    return label.rank() == input.rank() && (label.shape(axis) != 1 || is_floating(label.dtype()));
  }

  Spec infer(const Tensor& input, const Tensor& label, TensorList weight) const {
    check_classes(kCheck, input, axis, weight);
    kCheck.value(options.label_smoothing >= 0 && options.label_smoothing <= 1,
                 "label_smoothing must lie in [0, 1], got ", options.label_smoothing);
    const bool soft = is_soft(input, label);
    if (soft) {
      kCheck.value(agree(label.shape(), input.shape()), "a soft label must have the input's shape ",
                   input.shape(), ", got ", label.shape());
      kCheck.value(options.ignore_index == CrossEntropyOptions{}.ignore_index,
                   "soft labels have no class to ignore, got ignore_index ", options.ignore_index);
    } else {
      check_class_labels(kCheck, input, axis, label);
    }
    if (options.reduction != LossReduction::None) return {{}, input.dtype()};
    const bool keeps_axis = soft || options.label_smoothing > 0;
    return {keeps_axis ? input.shape().replace(axis, 1) : label.shape(), input.dtype()};
  }

  Tensor log_probabilities(const Tensor& x) const {
    return options.use_softmax ? log_softmax(x) : finite_log(x);
  }

  Samples against_distributions(const Tensor& x, const Tensor& label, const Tensor& weight) const {
    const double share = options.label_smoothing;
    const Tensor target =
        share == 0 ? label : label * (1 - share) + share / static_cast<double>(x.shape().back());
    return {-sum(target * log_probabilities(x), {-1}),
            weight.defined() ? sum(target * weight, {-1}) : Tensor()};
  }

  Samples against_classes(const Tensor& x, const Tensor& labels, const Tensor& weight) const {
    const int64_t ignored = options.ignore_index;
    const double share = options.label_smoothing;
    const auto indices = [&] {
      return call(ClassIndices{kCheck, ErrorKind::Index, x.shape().back(), ignored}, labels);
    };
    const auto unless_ignored = [&](const Tensor& values) {
      return where(equal(labels, ignored), 0, values);
    };
    Samples samples{options.use_softmax ? call(SoftmaxCrossEntropy{ignored}, x, labels)
                                        : unless_ignored(-finite_log(pick(x, indices())))};
    if (share > 0) {
      samples.losses =
          unless_ignored(samples.losses * (1 - share) - mean(log_probabilities(x), {-1}) * share);
    }
    if (weight.defined()) {
      const Tensor own = weights_at(weight, indices());
      samples.weights = unless_ignored(share > 0 ? own * (1 - share) + mean(weight) * share : own);
    } else if (options.reduction == LossReduction::Mean) {
      samples.counted = not_equal(labels, ignored);
    }
    return samples;
  }

  Tensor expand(const Tensor& input, const Tensor& label, TensorList weight) const {
    const Tensor x = classes_last(widen(kCheck, input), axis);
    const Tensor class_weight = weight.empty() ? Tensor() : cast(weight[0], x.dtype());
    const Samples samples =
        is_soft(input, label)
            ? against_distributions(x, classes_last(cast(label.detach(), x.dtype()), axis),
                                    class_weight)
            : against_classes(x, plain_labels(label, input, axis), class_weight);
    return samples.reduce(options.reduction, infer(input, label, weight));
  }
};

struct NllLoss {
  static constexpr std::string_view name = "nll_loss";
  static constexpr Check kCheck{name};
  int64_t ignored;
  LossReduction reduction;
  UMIAK_FIELDS(ignored, reduction)

  Spec infer(const Tensor& input, const Tensor& label, TensorList weight) const {
    kCheck.value(input.rank() >= 2, "input must have shape [samples, classes, ...], got ",
                 input.shape());
    check_classes(kCheck, input, 1, weight);
    check_class_labels(kCheck, input, 1, label);
    return {reduction == LossReduction::None ? input.shape().erase(1) : Shape{}, input.dtype()};
  }

  Tensor expand(const Tensor& input, const Tensor& label, TensorList weight) const {
    const Tensor x = classes_last(widen(kCheck, input), 1);
    const Tensor labels = plain_labels(label, input, 1);
    const Tensor indices =
        call(ClassIndices{kCheck, ErrorKind::Value, input.shape(1), ignored}, labels);
    const Tensor counts = not_equal(labels, ignored);
    const Samples samples{where(counts, -pick(x, indices), 0),
                          weight.empty()
                              ? Tensor()
                              : where(counts, weights_at(cast(weight[0], x.dtype()), indices), 0),
                          counts};
    return samples.reduce(reduction, infer(input, label, weight));
  }
};

}  // namespace

Tensor cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight,
                     const CrossEntropyOptions& options) {
  const int axis = CrossEntropy::kCheck.axis(options.axis, input.rank());
  return call(CrossEntropy{options, axis}, input, label, if_defined(weight));
}

Tensor nll_loss(const Tensor& input, const Tensor& label, const Tensor& weight,
                int64_t ignore_index, LossReduction reduction) {
  return call(NllLoss{ignore_index, reduction}, input, label, if_defined(weight));
}

}  // namespace umiak
