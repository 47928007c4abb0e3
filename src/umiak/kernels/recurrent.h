#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

enum class CellKind : uint8_t { Tanh, Relu, Gru, Lstm };

/// A cell with `h` units that runs over the steps of a batch of sequences. Its gates see the sum of
/// a drive, which comes from the input, and a feedback, which is `hidden @ weight.T + bias`.
struct Recurrence {
  CellKind kind = CellKind::Tanh;
  bool reverse = false;

  /// GRU's are reset, update and candidate; LSTM's are input, forget, candidate and output.
  int64_t gates() const { return kind == CellKind::Lstm ? 4 : kind == CellKind::Gru ? 3 : 1; }

  /// The hidden state, and LSTM's memory.
  int64_t states() const { return kind == CellKind::Lstm ? 2 : 1; }

  /// How many vectors of `h` a step leaves for its gradient. The first is the hidden state that
  /// entered it, and the rest are the backend's affair.
  int64_t traced() const { return kind == CellKind::Lstm ? 7 : kind == CellKind::Gru ? 5 : 2; }
};

/// `lengths` is int64, and the other arrays of one call are all float32 or all float64. A step past
/// a sequence's length leaves its state alone and puts out zeros.
struct RecurrentKernels {
  /// Advances the contiguous `state` [states, batch, h] through `drive` [steps, batch, gates * h].
  /// Writes `out` [steps, batch, h] and `trace` [steps, batch, traced * h].
  Kernel<void(Recurrence how, const Array& drive, const Array& weight, const Array& bias,
              const Array& lengths, const Array& state, const Array& out, const Array& trace)>
      recur{"recur"};

  /// Takes the contiguous `state_grad` from the last state back to the first, and writes the
  /// gradients of the drive and the feedback. Those differ only for GRU; otherwise they must be one
  /// array.
  Kernel<void(Recurrence how, const Array& trace, const Array& weight, const Array& lengths,
              const Array& out_grad, const Array& state_grad, const Array& drive_grad,
              const Array& feedback_grad)>
      recur_grad{"recur_grad"};

  /// The two halves of a step of fluid's GRU, on contiguous rows. The first turns `gates` [batch,
  /// 2h] from the feedback into the update gate and the state times the reset gate.
  Kernel<void(const Array& drive, const Array& hidden, const Array& gates)> open_gru{"open_gru"};

  /// Turns `out` from the candidate's feedback into the next state. With `keeps_old`, the update
  /// gate weighs the old state.
  Kernel<void(const Array& drive, const Array& hidden, const Array& gates, bool keeps_old,
              const Array& out)>
      close_gru{"close_gru"};
};

}  // namespace umiak
