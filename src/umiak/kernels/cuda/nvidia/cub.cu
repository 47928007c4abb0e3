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
  require(call(nullptr, bytes));
  const Array room = room_for<std::byte>(static_cast<int64_t>(bytes) + 1);
  require(call(pointer(room), bytes));
}

template <class Word>
Pairs sort_as(const Pairs& pairs, int bits) {
  const Pairs spare{Array(pairs.keys.spec(), here()), Array(pairs.keys.spec(), here())};
  cub::DoubleBuffer<Word> keys(pointer<Word>(pairs.keys), pointer<Word>(spare.keys));
  cub::DoubleBuffer<Word> values(pointer<Word>(pairs.values), pointer<Word>(spare.values));
  const auto count = static_cast<Word>(pairs.keys.size());
  with_room([&](void* room, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(room, bytes, keys, values, count, 0, bits);
  });
  return {(keys.selector == 0 ? pairs : spare).keys, (values.selector == 0 ? pairs : spare).values};
}

}  // namespace

Pairs sort(const Pairs& pairs, int bits) {
  return (pairs.keys.dtype() == DType::Int32 ? sort_as<uint32_t> : sort_as<uint64_t>)(pairs, bits);
}

void accumulate(const Array& counts) {
  auto* sums = pointer<uint64_t>(counts);
  with_room([&](void* room, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(room, bytes, sums, sums, counts.size());
  });
}

}  // namespace umiak::cuda::library
