#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda::library {
namespace {

/// CUB's calls come twice: first to learn how much room they need.
template <class Call>
void with_room(const Call& call) {
  size_t bytes = 0;
  succeed([&] { return call(nullptr, bytes); });
  const Array room = room_for<std::byte>(static_cast<int64_t>(bytes) + 1);
  succeed([&] { return call(pointer(room), bytes); });
}

template <class Word>
Pairs sort_as(const Pairs& pairs, int bits) {
  const Pairs spare{Array(pairs.keys.spec(), here()), Array(pairs.keys.spec(), here())};
  cub::DoubleBuffer<Word> keys(pointer<Word>(pairs.keys), pointer<Word>(spare.keys));
  cub::DoubleBuffer<Word> values(pointer<Word>(pairs.values), pointer<Word>(spare.values));
  const auto count = static_cast<Word>(pairs.keys.size());
  with_room([&](void* room, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(room, bytes, keys, values, count, 0, bits,
                                           current_stream());
  });
  return {(keys.selector == 0 ? pairs : spare).keys, (values.selector == 0 ? pairs : spare).values};
}

/// The keys that fill a short line up are the greatest, and stay behind their equals.
template <int kThreads, int kEach>
__global__ __launch_bounds__(kThreads) void order_line(uint32_t* lines, int length) {
  using Load = cub::BlockLoad<uint32_t, kThreads, kEach, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<uint32_t, kThreads, kEach, uint16_t, 5>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Sort::TempStorage sort;
  } room;
  uint32_t* line = lines + int64_t{blockIdx.x} * length;
  uint32_t keys[kEach];
  uint16_t positions[kEach];
  Load(room.load).Load(line, keys, length, ~0U);
  for (int i = 0; i < kEach; ++i) positions[i] = threadIdx.x * kEach + i;
  __syncthreads();
  Sort(room.sort).SortBlockedToStriped(keys, positions);
  for (int i = 0; i < kEach; ++i) {
    const int rank = i * kThreads + threadIdx.x;
    if (rank < length) line[rank] = positions[i];
  }
}

template <int kThreads, int kEach>
void order_lines_in(const Array& keys) {
  succeed([&] {
    order_line<kThreads, kEach><<<keys.shape(0), kThreads, 0, current_stream()>>>(
        pointer<uint32_t>(keys), static_cast<int>(keys.shape(1)));
    return cudaGetLastError();
  });
}

}  // namespace

void order_lines(const Array& keys) {
  static_assert(kLongestLine == 256 * 16);
  (keys.shape(1) <= 64 * 16 ? order_lines_in<64, 16> : order_lines_in<256, 16>)(keys);
}

Pairs sort(const Pairs& pairs, int bits) {
  return (pairs.keys.dtype() == DType::Int32 ? sort_as<uint32_t> : sort_as<uint64_t>)(pairs, bits);
}

void accumulate(const Array& counts) {
  auto* sums = pointer<uint64_t>(counts);
  with_room([&](void* room, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(room, bytes, sums, sums, counts.size(), current_stream());
  });
}

}  // namespace umiak::cuda::library
