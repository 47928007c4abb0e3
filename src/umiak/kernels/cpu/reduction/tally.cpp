#include "umiak/kernels/cpu/reduction/tally.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/cpu/loops/staged.h"

namespace umiak::cpu {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 1 << 15;
/// A bin is fetched so many elements before its turn.
constexpr int64_t kAhead = 32;
/// A table may have this many slots for each element.
constexpr uint64_t kSparsest = 4;

/// The least or the greatest element of an int64 array that is not empty.
int64_t extreme(Reduction kind, const Array& x) {
  const Array out({{}, DType::Int64}, x.place());
  backend_for(x.place()).reduce(kind, x.strided({x.size()}, {1}), {0}, out);
  return *out.data<int64_t>();
}

}  // namespace

Array bincount(const Array& x, const Array* weights, int64_t min_length) {
  const Check check{"bincount"};
  const Backend& on = backend_for(x.place());
  const Array dense = on.contiguous(x);
  const int64_t lowest = x.size() > 0 ? extreme(Reduction::Min, dense) : 0;
  const int64_t highest = x.size() > 0 ? extreme(Reduction::Max, dense) : -1;
  check.value(lowest >= 0, "x must not be negative, got ", lowest);
  check.value(highest < std::numeric_limits<int64_t>::max(),
              "the number of bins overflows 64 bits");

  Array out = on.zeros(
      {{std::max(highest + 1, min_length)}, weights != nullptr ? DType::Float64 : DType::Int64},
      x.place());
  const auto bin_at = [bins = dense.data<int64_t>(), last = x.size() - 1,
                       totals = out.data<int64_t>()](int64_t i) {
    __builtin_prefetch(totals + bins[std::min(i + kAhead, last)], 1);
    return bins[i];
  };
  if (weights == nullptr) {
    for_each_staged(x.size(), bin_at,
                    [counts = out.data<int64_t>()](int64_t bin) { ++counts[bin]; });
  } else {
    auto* sums = out.data<double>();
    const double* weight = weights->data<double>();
    const int64_t step = weights->stride(0);
    for_each_staged(x.size(), bin_at,
                    [&](int64_t bin) { sums[bin] += *std::exchange(weight, weight + step); });
  }
  return out;
}

std::optional<RowGroups> group_by_table(const Array& x) {
  const int64_t count = x.size();
  if (count == 0 || count > std::numeric_limits<int32_t>::max()) return std::nullopt;
  const int64_t lowest = extreme(Reduction::Min, x);
  const uint64_t spread =
      static_cast<uint64_t>(extreme(Reduction::Max, x)) - static_cast<uint64_t>(lowest);
  if (spread / kSparsest >= static_cast<uint64_t>(count)) return std::nullopt;

  struct Slot {
    int32_t count;
    int32_t first;  // and later, the group
  };
  const auto vector = [&](int64_t size) { return Array({{size}, DType::Int64}, x.place()); };
  const Array table = vector(static_cast<int64_t>(spread) + 1);
  const std::span slots(table.data<Slot>(), spread + 1);
  std::ranges::fill(slots, Slot{});
  const auto slot_of = [=, values = x.data<int64_t>()](int64_t i) {
    return slots.data() + (values[i] - lowest);
  };
  auto position = static_cast<int32_t>(count);
  for_each_staged(
      count, [=](int64_t i) { return slot_of(count - 1 - i); },
      [&](Slot* slot) { *slot = {slot->count + 1, --position}; });

  const int64_t total = std::ranges::count_if(slots, [](Slot slot) { return slot.count > 0; });
  RowGroups groups{vector(total), vector(count), vector(total)};
  auto* const first = groups.first.data<int64_t>();
  auto* const counts = groups.counts.data<int64_t>();
  int32_t group = 0;
  // The last slot is in use, so an empty one writes only what a later one replaces.
  for (Slot& slot : slots) {
    first[group] = std::exchange(slot.first, group);
    counts[group] = slot.count;
    group += slot.count > 0 ? 1 : 0;
  }
  parallel_for(count, kGrain,
               [=, inverse = groups.inverse.data<int64_t>()](int64_t begin, int64_t end) {
                 for (int64_t i = begin; i < end; ++i) inverse[i] = slot_of(i)->first;
               });
  return groups;
}

}  // namespace umiak::cpu
