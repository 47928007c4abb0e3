#pragma once

// What NVIDIA's libraries do for the backend. Arrays lie on the GPU, and none is empty.

#include "umiak/kernels/gpu_kernels.h"
#include "umiak/kernels/lapack.h"

namespace umiak::cuda::library {

struct Pairs {
  Array keys;
  Array values;
};

/// Sorts by the low `bits` of the keys, which count as unsigned. Equal keys keep their order. Both
/// vectors are int32, or both are int64, and their memory is used up.
Pairs sort(const Pairs& pairs, int bits);

inline constexpr int64_t kLongestLine = 4096;

/// Replaces each row of an int32 matrix by the positions that sort it stably, as unsigned.
void order_lines(const Array& keys);

/// Turns an int64 vector into its running sums.
void accumulate(const Array& counts);

/// A batch of matrices whose rows, or whose columns if it is `transposed`, are adjacent elements
/// that start `leading` elements apart. The first axis has any stride that is not negative.
struct Matrices {
  Array array;
  bool transposed;
  int64_t leading;
};

/// The products of two batches go to the contiguous `out` [batch, m, n].
struct Products {
  Matrices a;
  Matrices b;
  Array out;
};

/// Writes them, or adds them to `out`. With `tf32`, float32 operands may be rounded to that.
void multiply(const Products& products, bool accumulate, bool tf32);

/// Writes one product, plus the contiguous `bias` in each row. Returns false if it has no way to.
bool multiply_with_bias(const Products& product, const Array& bias, bool tf32);

/// Writes single products of any sizes, in one kernel. Returns false if it has no way to.
bool multiply_each(std::span<const Products> products, bool tf32);

/// As the kernel does, for aligned arrays that are padded alike at both ends. All are contiguous,
/// or all are channels-last. Returns false if it has no way to do so that gives the same bits each
/// time.
bool convolve(const Convolution& how, const std::array<Array, 3>& arrays, bool channels_last);

// As the kernels do. The last two take contiguous, aligned arrays.
bool can_attend(const FusedAttention& how, const AttentionArrays& arrays, bool with_grad);
void attend(const FusedAttention& how, const AttentionArrays& arrays);
void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, const Array& grad,
                 const AttentionGrads& out);

/// Writes the unscaled transform of each row of `lines`, which it may destroy, to `out`. Both are
/// contiguous matrices. If `lines` are real the transform is forward, and if `out` is, inverse; the
/// complex side then has only the first half.
void transform(const Array& lines, bool inverse, const Array& out);

const Lapack& lapack();

}  // namespace umiak::cuda::library
