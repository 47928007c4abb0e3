#include "umiak/kernels/cuda/sorting.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

/// The flags that one thread counts, and later lists.
constexpr int kGroup = 32;

/// A bit for each flag of a group.
UMIAK_DEVICE uint32_t bits_of(const uint8_t* flags, int64_t size, int64_t group) {
  const uint8_t* first = flags + group * kGroup;
  const int64_t count = size - group * kGroup;
  uint32_t bits = 0;
  if (count >= kGroup && reinterpret_cast<uintptr_t>(first) % alignof(Pack<uint64_t>) == 0) {
    Pack<uint64_t> words;
    memcpy(&words, __builtin_assume_aligned(first, alignof(Pack<uint64_t>)), sizeof(words));
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      // The product gathers the low bits of eight bytes in its highest byte.
      bits |= static_cast<uint32_t>(words[k] * 0x0102040810204080 >> 56) << (8 * k);
    }
    return bits;
  }
  for (int i = 0; i < kGroup && i < count; ++i) bits |= uint32_t{first[i]} << i;
  return bits;
}

/// The coordinates in `shape`, which has as many elements as `x`, as [count, rank].
Array coordinates(const Array& x, const Shape& shape) {
  const int rank = shape.rank();
  const int64_t size = x.size();
  if (size == 0) return fresh({0, rank}, DType::Int64);
  const Array mask = kernels().contiguous(x, DType::Bool);
  const int64_t groups = divide_up(size, kGroup);
  const Array totals = fresh({groups}, DType::Int64);
  const uint8_t* flags = pointer<uint8_t>(mask);
  auto* ends = pointer<int64_t>(totals);
  launch(groups, [=] UMIAK_DEVICE(int64_t group) {
    ends[group] = math::popcount(bits_of(flags, size, group));
  });
  library::accumulate(totals);

  Array out = fresh({last_of(totals), rank}, DType::Int64);
  std::array<Divisor, kMaxRank> sizes;
  for (int axis = 0; axis < rank; ++axis) sizes[axis] = Divisor(shape[axis]);
  // A team takes a group, and as many members as it has flags on average write side by side.
  const int members = std::min(team_for(out.shape(0), groups), kWarp);
  launch_teams(groups, members,
               [=, to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t group, Team team) {
                 uint32_t bits = bits_of(flags, size, group);
                 int64_t found = ends[group] - math::popcount(bits) + team.lane;
                 for (int skip = team.lane;; skip = team.size, found += team.size) {
                   for (int i = 0; i < skip; ++i) bits &= bits - 1;
                   if (bits == 0) return;
                   int64_t position = group * kGroup + math::countr_zero(bits);
                   for (int axis = rank - 1; axis > 0; --axis) {
                     const auto [outer, own] = sizes[axis].divide(position);
                     to[found * rank + axis] = own;
                     position = outer;
                   }
                   to[found * rank] = position;
                 }
               });
  return out;
}

}  // namespace

Array flat_nonzero(const Array& x) { return coordinates(x, {x.size()}).select(1, 0); }
Array nonzero(const Array& x) { return coordinates(x, x.shape()); }

}  // namespace umiak::cuda
