#pragma once

// Losses and measures of pairs of elements that are plain formulas, with no kernel of their own.

#include "umiak/ops/nn/loss.h"

namespace umiak {

/// The cross-entropy of probabilities, with `epsilon` added inside both logarithms.
Tensor log_loss(const Tensor& input, const Tensor& label, double epsilon);

/// Huber's loss: quadratic within `delta` of the label and linear beyond. Unless `is_huber`, it is
/// divided by `delta`.
Tensor smooth_l1_loss(const Tensor& input, const Tensor& label, LossReduction reduction,
                      double delta, bool is_huber);

/// `label * (log(label) - input)`, and zero where the label is not positive. With `log_target`,
/// the label is a logarithm, as the input always is.
Tensor kl_div(const Tensor& input, const Tensor& label, LossReduction reduction, bool log_target);

/// The sum of the losses over the size of their first axis.
Tensor batch_mean(const Tensor& losses);

/// `max(0, margin - label * (input - other))`.
Tensor margin_ranking_loss(const Tensor& input, const Tensor& other, const Tensor& label,
                           double margin, LossReduction reduction);

/// The cross-entropy of `sigmoid(logit)`, times the probability of a miss to the power `gamma`,
/// times `alpha` for positives and `1 - alpha` for negatives, over `normalizer` if it is defined.
Tensor sigmoid_focal_loss(const Tensor& logit, const Tensor& label, const Tensor& normalizer,
                          double alpha, double gamma, LossReduction reduction);

/// `(1 - epsilon) * label + epsilon * prior`. An undefined prior is uniform over the last axis.
Tensor label_smooth(const Tensor& label, const Tensor& prior, double epsilon);

/// The inner product along `axis` over the product of the norms, or over `epsilon` if that is
/// larger. The two broadcast.
Tensor cosine_similarity(const Tensor& x, const Tensor& y, int64_t axis, double epsilon);

}  // namespace umiak
