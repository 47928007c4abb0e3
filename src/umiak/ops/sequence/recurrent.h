#pragma once

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"
#include "umiak/kernels/recurrent.h"

namespace umiak {

inline std::string_view name_of(CellKind which) {
  return std::array{"RNN_TANH", "RNN_RELU", "GRU", "LSTM"}[static_cast<size_t>(which)];
}

UMIAK_FIELDS_OF(Recurrence, kind, reverse)

struct RnnOptions {
  Recurrence cell;
  /// Whether sequences are [steps, batch, features], and not [batch, steps, features].
  bool time_major = false;
  UMIAK_FIELDS(cell, time_major)
};

/// Runs a cell over `x`. Returns the hidden state of every step, with zeros past a sequence's
/// length, and then each last state as [batch, units].
///
/// `weights` are [gates * units, features] for the input, [gates * units, units] for the hidden
/// state, and the biases of the two. No `initial` states mean zeros, and `lengths` may be
/// undefined. There is no gradient of second order.
Tensors rnn(const Tensor& x, TensorList weights, TensorList initial, const Tensor& lengths,
            const RnnOptions& options);

}  // namespace umiak
