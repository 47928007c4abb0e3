#pragma once

// Ops on the sequences of a LoD tensor. Those that do not keep its rows take one level of LoD.

#include <optional>

#include "umiak/ops/sequence/ragged.h"

namespace umiak {

enum class SequencePool : uint8_t { Sum, Average, Sqrt, Max, First, Last };

/// A row for each sequence of the last level, and `empty` for one without rows. Of equal maxima,
/// the first gets the gradient.
Tensor sequence_pool(const Tensor& x, SequencePool pool, double empty = 0);

/// The softmax within each sequence of a tensor with one element a row.
Tensor sequence_softmax(const Tensor& x);

Tensor sequence_reverse(const Tensor& x);

/// The same elements in rows of another width.
Tensor sequence_reshape(const Tensor& x, int64_t width);

/// For each row, the `length` rows from `start` places on, side by side. `filler` stands for those
/// outside the sequence.
Tensor sequence_windows(const Tensor& x, int64_t start, int64_t length, const Scalar& filler);

/// Each sequence of `x`, or each row if it has no LoD, as many times as `repeats` says.
Tensor sequence_expand(const Tensor& x, const Positions& repeats);

Tensor sequence_slice(const Tensor& x, const Positions& starts, const Positions& lengths);

/// Without the rows of ids that are among `tokens`.
Tensor sequence_erase(const Tensor& x, const Positions& tokens);

/// The first sequences of all parts as one, then the second ones, and so on.
Tensor sequence_concat(TensorList parts);

/// [sequences, length, ...], by default of the longest length, and the way back.
Tensor sequence_pad(const Tensor& x, const Tensor& filler, std::optional<int64_t> length);
Tensor sequence_unpad(const Tensor& x, const Positions& lengths);

}  // namespace umiak
