#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

/// The groups of equal rows, in rising order. All three are int64 vectors.
struct RowGroups {
  /// Each group's first row.
  Array first;
  /// Each row's group.
  Array inverse;
  Array counts;
};

/// In every order here NaN is highest, the two zeros are equal, and ties keep their positions'
/// order.
struct SortingKernels {
  /// The row-major positions of the elements that are not zero, as an int64 vector.
  Kernel<Array(const Array& x)> flat_nonzero{"flat_nonzero"};

  /// Their coordinates, as int64 [count, rank]. The rank is at least 1.
  Kernel<Array(const Array& x)> nonzero{"nonzero"};

  /// The start of each row of the last axis once it is sorted, as long as the outputs' rows are,
  /// and the int64 positions that those elements had.
  Kernel<void(const Array& x, bool descending, const Array& values, const Array& positions)> top_k{
      "top_k"};

  /// For each element of the matrix `values`, how many in that row of the matrix `sorted` are less,
  /// or if `right` not greater. The two have one dtype, and `out` is int64.
  Kernel<void(const Array& sorted, const Array& values, bool right, const Array& out)> searchsorted{
      "searchsorted"};

  /// Groups the rows of a matrix. One that holds a NaN equals no other.
  Kernel<RowGroups(const Array& x)> group_rows{"group_rows"};

  /// For each number from 0, how often the int64 vector `x` holds it, or the sum of the float64
  /// `weights` at those places if they are not null. Raises if an element is negative.
  Kernel<Array(const Array& x, const Array* weights, int64_t min_length)> bincount{"bincount"};
};

}  // namespace umiak
