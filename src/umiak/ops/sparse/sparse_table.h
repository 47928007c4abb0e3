#pragma once

#include <memory>

#include "umiak/core/function_ref.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The row ids of SelectedRows that last, with what makes a lookup cost by its ids and never by the
/// table. That is worked out on first use, and then only for the rows that were added since. It has
/// an EmbeddingTable's index and memory, around rows that a program may also set and share.
class SparseTable {
 public:
  SparseTable();
  ~SparseTable();

  /// They lie on the CPU, as do the slots below, wherever the values do.
  const Array& rows() const { return rows_; }

  /// Takes a contiguous int64 vector that nobody will write to.
  void set_rows(const Array& rows);

  /// Returns a row outside [0, height), if there is one.
  std::optional<int64_t> row_outside(int64_t height);

  /// The first slot of each of the int64 `ids`, in their shape. Throws for one that has none,
  /// unless it is `spared`, which gets slot 0.
  Tensor slots_of(const Check& check, const Tensor& ids, std::optional<int64_t> spared = {});

  struct Admitted {
    Array rows;
    Array values;
    Tensor slots;
  };

  /// Returns the table with the ids that it lacks appended, in order, and each id's slot there. A
  /// new id takes a spare slot of `values`, or else one of the `count` that `draw(count)` makes.
  /// This table stays as it is until it is given the new rows.
  Admitted admit(const Tensor& ids, const Array& values, FunctionRef<Tensor(int64_t)> draw);

 private:
  struct Growth;

  Array find(const Array& ids);

  Array rows_;
  std::unique_ptr<Growth> growth_;
};

}  // namespace umiak
