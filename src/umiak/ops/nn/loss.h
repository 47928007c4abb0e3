#pragma once

// A weight that is undefined counts as 1. As in Paddle, the cross-entropies pass no gradient to
// their labels, which are often the output of a teacher.

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// What becomes of the losses of the samples.
enum class LossReduction : uint8_t { None, Sum, Mean };

inline std::string_view name_of(LossReduction which) {
  return std::array{"none", "sum", "mean"}[static_cast<size_t>(which)];
}

struct CrossEntropyOptions {
  /// The label of samples that have no loss.
  int64_t ignore_index = -100;
  /// The mean divides by the number, or the total weight, of the samples that are not ignored.
  LossReduction reduction = LossReduction::Mean;
  /// Whether the label is a distribution of the input's shape, and not class indices.
  bool soft_label = false;
  int64_t axis = -1;
  /// Whether the input is logits, and not probabilities.
  bool use_softmax = true;
  /// The share of each label that is spread evenly over all classes.
  double label_smoothing = 0;
  UMIAK_FIELDS(ignore_index, reduction, soft_label, axis, use_softmax, label_smoothing)
};

/// Minus the log-probability of each label. Class indices have the input's shape, without the class
/// axis or with size 1 there. `weight` has one element for each class.
Tensor cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight = {},
                     const CrossEntropyOptions& options = {});

/// Minus the element of axis 1 that each label names. The mean leaves ignored samples out.
Tensor nll_loss(const Tensor& input, const Tensor& label, const Tensor& weight = {},
                int64_t ignore_index = -100, LossReduction reduction = LossReduction::Mean);

/// The cross-entropy of probabilities in [0, 1], whose logarithms stop at -100. Where they come
/// straight from a sigmoid that has saturated, its logits get their gradient all the same.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& label, const Tensor& weight = {},
                            LossReduction reduction = LossReduction::Mean);

/// That of `sigmoid(logit)`, accurate for any logit. `pos_weight` scales the positive term.
Tensor binary_cross_entropy_with_logits(const Tensor& logit, const Tensor& label,
                                        const Tensor& weight = {},
                                        LossReduction reduction = LossReduction::Mean,
                                        const Tensor& pos_weight = {});

/// The squared and the absolute difference.
Tensor mse_loss(const Tensor& input, const Tensor& label,
                LossReduction reduction = LossReduction::Mean);
Tensor l1_loss(const Tensor& input, const Tensor& label,
               LossReduction reduction = LossReduction::Mean);

/// The losses as they are, their sum or their mean.
Tensor reduce_losses(const Tensor& losses, LossReduction reduction);

}  // namespace umiak
