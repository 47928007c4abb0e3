#pragma once

// Recurrences over the sequences of a LoD tensor. Each step takes all sequences that have not
// ended. The input is the `drive`: what each row adds to the gates. There is no gradient of second
// order.

#include <optional>

#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/elementwise.h"

namespace umiak {

/// Nothing stands for the identity.
using Squash = std::optional<UnaryOp>;

struct GruCell {
  /// Of shape [h, 3h], but in memory a block [h, 2h] for the update and reset gates, and then a
  /// block [h, h] for the candidate.
  Tensor weight;
  /// May be undefined.
  Tensor bias;
  Squash gate = UnaryOp::Sigmoid;
  Squash candidate = UnaryOp::Tanh;
  /// Whether the update gate weighs the old state, and not the candidate.
  bool keeps_old = false;
};

struct GruStep {
  /// Update, reset and candidate, side by side.
  Tensor gates;
  /// The old state times the reset gate.
  Tensor echo;
  Tensor hidden;
};

GruStep gru_step(const Tensor& drive, const Tensor& hidden, const GruCell& cell);

/// The state after each row. `first` has a row for each sequence, or is undefined for zeros.
Tensor ragged_gru(const Tensor& drive, const Tensor& first, const GruCell& cell, bool reverse);

/// Its gates are in the order candidate, input, forget, output.
struct LstmCell {
  /// [h, 4h], or [p, 4h] with a projection.
  Tensor weight;
  /// 4h elements, and with peepholes 3h more, by which the memory enters the last three gates.
  Tensor bias;
  bool has_peepholes = false;
  Squash gate = UnaryOp::Sigmoid;
  Squash candidate = UnaryOp::Tanh;
  Squash memory = UnaryOp::Tanh;
  /// [h, p], or undefined.
  Tensor projection;
  Squash projected;
  /// Bounds on magnitudes, if they are positive.
  double memory_bound = 0;
  double projected_bound = 0;
};

struct LstmState {
  Tensor hidden;
  Tensor memory;
};

/// The states after each row. Those in `first` are as for `ragged_gru`.
LstmState ragged_lstm(const Tensor& drive, const LstmState& first, const LstmCell& cell,
                      bool reverse);

}  // namespace umiak
