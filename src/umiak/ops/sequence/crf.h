#pragma once

// A linear-chain conditional random field over the sequences of `emissions` [rows, tags]. The
// `weights` [2 + tags, tags] score starting with each tag, ending with it, and each move.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// Minus the log-likelihood of each sequence's labels, as [sequences, 1].
Tensor crf_cost(const Tensor& emissions, const Tensor& weights, const Tensor& labels);

/// The likeliest labels, as int64 [rows, 1].
Tensor crf_decode(const Tensor& emissions, const Tensor& weights);

}  // namespace umiak
