#pragma once

// What the ops on ragged batches share. They need a tensor's LoD, so they cannot be recorded; a
// program reaches them through operators.

#include "umiak/dispatch/tensor.h"

namespace umiak {

using Positions = std::vector<int64_t>;

/// The elements of an integer tensor, on the host.
Positions read_integers(const Check& check, const Tensor& x);
Tensor integer_vector(std::span<const int64_t> integers);

/// The offsets of the rows of x's sequences: its last level. Throws if it has no LoD.
const Positions& sequences_of(const Check& check, const Tensor& x);

Positions lengths_from(const Positions& offsets);
Positions offsets_from(const Positions& lengths);

/// For each row, the sequence that it lies in.
Positions owners_of(const Positions& offsets);

/// Gives `x` that LoD, and returns it.
Tensor with_lod(Tensor x, Lod lod);

/// The rows at `positions`, without a LoD. With a `filler`, which broadcasts to a row, -1 gives
/// that.
Tensor take_rows(const Tensor& x, const Positions& positions, const Tensor& filler = {});

/// The number of entries on a level of x's LoD. Below the last level, the entries are rows.
int64_t entry_count(const Tensor& x, size_t level = 0);

/// Those entries of a level, with all that lies below them.
Tensor take_entries(const Tensor& x, size_t level, Positions positions);

/// `x` cut into runs of so many entries of its first level, and the way back.
Tensors split_entries(const Tensor& x, const Positions& counts);
Tensor concat_entries(const Check& check, TensorList parts);

/// A batch's sequences side by side, the longest first, so that each step holds one element of
/// every sequence that has not ended.
struct Packing {
  Packing(const Positions& offsets, bool reverse = false);

  /// The sequences by falling length.
  Positions order;
  /// How many elements each step has.
  Positions sizes;
  /// The elements, step after step, and where each is in that list.
  Positions packed;
  Positions unpacked;
};

}  // namespace umiak
