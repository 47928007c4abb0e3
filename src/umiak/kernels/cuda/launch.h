#pragma once

// The two ways to run a kernel's body: once for each item, or once for each member of each item's
// team.

#include <algorithm>
#include <array>
#include <bit>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/team.h"

#ifdef __CUDACC__
#include "umiak/kernels/cuda/nvidia/status.h"
#endif

namespace umiak::cuda {

/// How many threads keep a large GPU busy. Results depend on it, so it is not asked of the card.
inline constexpr int64_t kFullLoad = int64_t{1} << 18;

constexpr int64_t divide_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }

/// The size of a team whose members each take about `share` of `length` things.
constexpr int team_for(int64_t length, int64_t share) {
  const int64_t wanted = std::clamp<int64_t>(divide_up(length, share), 1, kBlock);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(wanted)));
}

#ifdef __CUDACC__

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
  const cudaStream_t stream = current_stream();
  succeed([&] {
    run_teams<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(
        count, std::countr_zero(static_cast<unsigned>(size)), body);
    return cudaGetLastError();
  });
  finish_launch();
}

#else

/// Goes backwards, so that a body which counts on the order of items fails.
template <class Body>
void launch_teams(int64_t count, int size, const Body& body) {
  if (count == 0) return;
  mock::enqueue([=] {
    for (int64_t item = count - 1; item >= 0; --item) {
      if (size == 1) {
        body(item, Team{});
      } else {
        mock::run_team(size > kWarp ? 0 : static_cast<int>(item * size % kBlock), size,
                       [&](int lane) { body(item, Team{lane, size}); });
      }
    }
  });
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
