#pragma once

// What NVIDIA's libraries do for the backend. Arrays lie on the GPU, and none is empty.

#include "umiak/kernels/convolution.h"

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

/// Transforms each row of the contiguous, complex matrix in place, without scaling.
void transform(const Array& lines, bool inverse);

/// Overwrites `sides` [batch, k, n] with the solutions for `matrices` [batch, n, n], which it
/// destroys. Both are transposed, and float64 or complex128. Returns the first matrix that is
/// singular, or -1.
int64_t solve(const Array& matrices, const Array& sides);

/// Destroys the finite float64 `matrices` [batch, m, n], and writes the thin factors: `left`
/// [batch, m, r], `values` [batch, r] and `right` [batch, r, n], which may have any strides.
void decompose(const Array& matrices, const Array& left, const Array& values, const Array& right);

}  // namespace umiak::cuda::library
