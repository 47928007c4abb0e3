#pragma once

// The loss of connectionist temporal classification (CTC): minus the log-probability of all the
// ways in which a label's symbols, repeated and with blanks between them, can fill the steps.

#include "umiak/ops/nn/loss.h"

namespace umiak {

struct CtcBatch {
  /// [steps, samples, classes], before any softmax.
  Tensor logits;
  /// [samples, symbols].
  Tensor labels;
  /// How many of its steps and of its symbols each sample has. The rest is never read.
  Tensor input_lengths;
  Tensor label_lengths;
};

struct CtcOptions {
  int64_t blank = 0;
  /// Divides each sample's gradient, but not its loss, by its steps.
  bool norm_by_times = false;
  UMIAK_FIELDS(blank, norm_by_times)
};

/// The loss of each sample, as a column. It is 0 for a label that does not fit in its steps.
Tensor warpctc(const CtcBatch& batch, const CtcOptions& options);

/// The mean first divides each loss by its label's length, or by 1 if that is 0.
Tensor ctc_loss(const CtcBatch& batch, const CtcOptions& options, LossReduction reduction,
                bool zero_infinity);

}  // namespace umiak
