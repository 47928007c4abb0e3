#pragma once

// The two ways to run a kernel's body: once for each item, or once for each member of each item's
// team. Compiled without nvcc, the same bodies run on the host, in teams of one.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "umiak/kernels/cuda/backend.h"

#ifdef __CUDACC__
#define UMIAK_DEVICE __device__
#define UMIAK_OUTLINED __device__ __noinline__
#define UMIAK_UNROLL _Pragma("unroll")
#else
#define UMIAK_DEVICE
#define UMIAK_OUTLINED
#define UMIAK_UNROLL
#endif

namespace umiak::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

/// How many threads keep a large GPU busy. Results depend on it, so it is not asked of the card.
inline constexpr int64_t kFullLoad = int64_t{1} << 18;

/// How many reads a thread has under way before it waits for the first.
inline constexpr int kReadAhead = 4;

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }

/// The size of a team whose members each take about `share` of `length` things.
constexpr int team_for(int64_t length, int64_t share) {
  const int64_t wanted = std::clamp<int64_t>(divide_up(length, share), 1, kBlock);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(wanted)));
}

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

/// Threads that work on one item together. Their number is a power of two.
struct Team {
  int lane = 0;
  int size = 1;

  /// Gives each member the combination of all their values. All must call it.
  template <class T, class Op>
  UMIAK_DEVICE T combine(T value, Op op) const;

  /// The combination of `term(i)` for all i below `count`.
  template <class T, class Op, class Term>
  UMIAK_DEVICE T fold(int64_t count, T identity, Op op, Term term) const {
    return combine(fold_steps(lane, size, count, identity, op, term), op);
  }
};

#ifdef __CUDACC__

template <class T, class Op>
__device__ T Team::combine(T value, Op op) const {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  const int width = size < kWarp ? size : kWarp;
  const unsigned members = ~0U >> (kWarp - width) << (threadIdx.x % kWarp & -width);
  for (int distance = width / 2; distance > 0; distance /= 2) {
    unsigned words[kWords]{};
    memcpy(words, &value, sizeof(T));
    for (unsigned& word : words) word = __shfl_xor_sync(members, word, distance);
    T other;
    memcpy(&other, words, sizeof(T));
    value = op(value, other);
  }
  if (size <= kWarp) return value;

  // A team of several warps is a whole block.
  __shared__ __align__(16) unsigned char room[kBlock / kWarp * sizeof(T)];
  T* of_warps = reinterpret_cast<T*>(room);
  __syncthreads();
  if (lane % kWarp == 0) of_warps[lane / kWarp] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < size / kWarp; ++warp) value = op(value, of_warps[warp]);
  return value;
}

/// Whether this thread was the first to ask since the word was zero.
__device__ inline bool claim(int* word) { return atomicExch(word, 1) == 0; }

/// Lets the host see this thread's writes so far before any later one.
__device__ inline void publish() { __threadfence_system(); }

template <class Body>
__global__ __launch_bounds__(kBlock) void run_teams(int64_t count, int size_bits,
                                                    const __grid_constant__ Body body) {
  const int64_t item = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) >> size_bits;
  const int size = 1 << size_bits;
  if (item < count) body(item, Team{static_cast<int>(threadIdx.x) & (size - 1), size});
}

/// Calls `body(item, team)` in each of `size` threads, for each item below `count`.
template <class Body>
void launch_teams(int64_t count, int size, const Body& body) {
  if (count == 0) return;
  const int threads = size > kWarp ? size : kBlock;
  const int64_t blocks = divide_up(count, threads / size);
  Check{"gpu"}.value(blocks <= INT32_MAX, "cannot run ", count, " items in one kernel");
  driver::select();
  run_teams<<<static_cast<unsigned>(blocks), threads>>>(
      count, std::countr_zero(static_cast<unsigned>(size)), body);
  finish_launch();
}

#else

template <class T, class Op>
T Team::combine(T value, Op /*op*/) const {
  return value;
}

inline bool claim(int* word) { return std::exchange(*word, 1) == 0; }
inline void publish() {}

/// Goes backwards, so that a body which counts on the order of items fails.
template <class Body>
void launch_teams(int64_t count, int /*size*/, const Body& body) {
  for (int64_t item = count - 1; item >= 0; --item) body(item, Team{});
  finish_launch();
}

#endif

template <class Body>
struct Alone {
  Body body;
  UMIAK_DEVICE void operator()(int64_t item, Team /*team*/) const { body(item); }
};

/// Calls `body(item)` for each item below `count`.
template <class Body>
void launch(int64_t count, const Body& body) {
  launch_teams(count, 1, Alone<Body>{body});
}

}  // namespace umiak::cuda
