#pragma once

// What NVIDIA's libraries do for the backend. Arrays lie on the GPU, and none is empty.

#include "umiak/kernels/convolution.h"
#include "umiak/kernels/lapack.h"

namespace umiak::cuda::library {

struct Pairs {
  Array keys;
  Array values;
};

/// Sorts by the low `bits` of the keys, which count as unsigned. Equal keys keep their order. Both
/// vectors are int32, or both are int64, and their memory is used up.
Pairs sort(const Pairs& pairs, int bits);

/// Turns an int64 vector into its running sums.
void accumulate(const Array& counts);

/// A batch of matrices whose rows, or whose columns if it is `transposed`, are adjacent elements
/// that start `leading` elements apart. The first axis has any stride that is not negative.
struct Matrices {
  Array array;
  bool transposed;
  int64_t leading;
};

/// Writes the products to the contiguous `out` [batch, m, n], or adds them to it.
void multiply(const Matrices& a, const Matrices& b, bool accumulate, const Array& out);

/// As the kernel does, for contiguous arrays that are padded alike at both ends. Returns false if
/// it has no way to do so that gives the same bits each time.
bool convolve(const Convolution& how, const std::array<Array, 3>& arrays);

/// Writes the unscaled transform of each row of `lines`, which it may destroy, to `out`. Both are
/// contiguous matrices. If `lines` are real the transform is forward, and if `out` is, inverse; the
/// complex side then has only the first half.
void transform(const Array& lines, bool inverse, const Array& out);

const Lapack& lapack();

}  // namespace umiak::cuda::library
