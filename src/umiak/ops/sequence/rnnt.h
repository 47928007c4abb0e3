#pragma once

// The loss of a transducer (RNN-T): minus the log-probability of all the ways in which a label's
// symbols can be emitted, with a blank to end each step.

#include "umiak/ops/nn/loss.h"

namespace umiak {

struct RnntOptions {
  int64_t blank = 0;
  /// FastEmit: the gradient of emitting a symbol is that much larger. The loss is the same.
  double fastemit_lambda = 0;
  UMIAK_FIELDS(blank, fastemit_lambda)
};

/// The loss of each sample. `input` has log-probabilities, as [samples, steps, symbols + 1,
/// classes]. As in Paddle, a GPU normalises them first, so that there they may be logits.
Tensor rnnt_loss(const Tensor& input, const Tensor& labels, const Tensor& input_lengths,
                 const Tensor& label_lengths, const RnntOptions& options = {});

}  // namespace umiak
