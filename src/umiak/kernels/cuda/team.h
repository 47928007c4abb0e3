#pragma once

// How a thread, or a team of them, goes through many elements.

#include <algorithm>
#include <array>
#include <cstdint>

#include "umiak/kernels/cuda/threads.h"

namespace umiak::cuda {

/// How many reads a thread has under way before it waits for the first.
inline constexpr int kReadAhead = 4;

/// Calls `write(i, read(i))` for i = first, first + step... below `end`, reading ahead.
template <class Read, class Write>
UMIAK_DEVICE void pipe(int64_t first, int64_t step, int64_t end, Read read, Write write) {
  for (; first + (kReadAhead - 1) * step < end; first += kReadAhead * step) {
    std::array<decltype(read(first)), kReadAhead> values;
    UMIAK_UNROLL for (int k = 0; k < kReadAhead; ++k) values[k] = read(first + k * step);
    UMIAK_UNROLL for (int k = 0; k < kReadAhead; ++k) write(first + k * step, values[k]);
  }
  for (; first < end; first += step) write(first, read(first));
}

/// The combination of `term(i)` for the same i. It goes in short batches, since a long chain of
/// float32 additions would drift.
template <class T, class Op, class Term>
UMIAK_DEVICE T fold_steps(int64_t first, int64_t step, int64_t end, T identity, Op op, Term term) {
  constexpr int64_t kBatch = 32;
  T total = identity;
  for (; first < end; first += kBatch * step) {
    T part = identity;
    pipe(first, step, std::min(end, first + kBatch * step), term,
         [&](int64_t /*i*/, T value) { part = op(part, value); });
    total = op(total, part);
  }
  return total;
}

/// Threads that work on one item together. Their number is a power of two, and a team of several
/// warps is a whole block.
struct Team {
  int lane = 0;
  int size = 1;

  /// Gives each member the combination of all their values or, if they stand in rows of `kColumns`,
  /// of those in its column. All must call it.
  template <int kColumns = 1, class T, class Op>
  UMIAK_DEVICE T combine(T value, Op op) const {
    const int width = size < kWarp ? size : kWarp;
    if (width == kColumns) return value;
    const unsigned members = ~0U >> (kWarp - width) << (thread_in_block() % kWarp & -width);
    for (int distance = width / 2; distance >= kColumns; distance /= 2) {
      value = op(value, shuffle_xor(members, value, distance));
    }
    if (size <= kWarp) return value;

    T* of_warps = shared_memory<T, kBlock / kWarp * kColumns>() + lane % kColumns;
    barrier();
    if (lane % kWarp < kColumns) of_warps[lane / kWarp * kColumns] = value;
    barrier();
    value = of_warps[0];
    for (int warp = 1; warp < size / kWarp; ++warp) value = op(value, of_warps[warp * kColumns]);
    return value;
  }

  /// The combination of `term(i)` for all i below `count`.
  template <class T, class Op, class Term>
  UMIAK_DEVICE T fold(int64_t count, T identity, Op op, Term term) const {
    return combine(fold_steps(lane, size, count, identity, op, term), op);
  }
};

}  // namespace umiak::cuda
