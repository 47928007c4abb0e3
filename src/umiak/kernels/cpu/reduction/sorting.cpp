// Elements of every dtype become signed integer keys of 4 or 8 bytes, and smaller keys come first.

#include "umiak/kernels/sorting.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/indexing/nonzero.h"
#include "umiak/kernels/cpu/loops/staged.h"
#include "umiak/kernels/cpu/reduction/ranking.h"
#include "umiak/kernels/cpu/reduction/search.h"
#include "umiak/kernels/cpu/reduction/tally.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/reduction/sorting.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Elements for which a thread is worth starting, when they are filtered and when they are sorted.
constexpr int64_t kFilterGrain = 1 << 15;
constexpr int64_t kSortGrain = 1 << 11;
/// The shortest part of a row that is filtered on its own. It stays in the cache for both passes.
constexpr int64_t kSegment = 1 << 16;
/// How many times longer than k a segment is at least, so that merging costs little.
constexpr int64_t kSegmentPerKept = 256;
/// The elements that the filter tests at once.
constexpr int64_t kBlock = 64;
/// A sample for the filter's bound has at least so many elements in each group, and at least one
/// of so many.
constexpr int64_t kSampledPerGroup = 64;
constexpr int64_t kSparsestSample = 8;
/// Up to this many entries, counting who precedes whom beats any sort or selection that branches.
constexpr int64_t kCountingLimit = 64;
/// Up to this many, counting in scalars beats counting in vectors.
constexpr int64_t kFew = 4;

template <class T>
using KeyOf = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

/// Orders as the element does. `flip` is 0, or -1 for the opposite order.
template <class T>
HWY_INLINE KeyOf<T> key_of(T element, KeyOf<T> flip) {
  using Key = KeyOf<T>;
  if constexpr (std::is_integral_v<T>) {
    return element ^ flip;
  } else {
    constexpr Key kHighest = std::numeric_limits<Key>::max();
    const auto bits = std::bit_cast<Key>(element);
    const Key magnitude = bits & kHighest;
    const Key key = bits < 0 ? -magnitude : magnitude;
    return (magnitude > std::bit_cast<Key>(std::numeric_limits<T>::infinity()) ? kHighest : key) ^
           flip;
  }
}

/// A key that at least `k` elements do not exceed, and that few lie below: the k-th best of the
/// best of `groups` groups. The groups interleave, so a sorted row is as easy as any. Of a long row
/// they take a sample.
template <class T, class Key = KeyOf<T>>
Key bound_for(const T* x, int64_t length, Key flip, int64_t k, int64_t groups,
              std::vector<Key>& keys) {
  keys.assign(static_cast<size_t>(groups), std::numeric_limits<Key>::max());
  Key* __restrict best = keys.data();
  const int64_t step =
      groups * std::clamp<int64_t>(length / groups / kSampledPerGroup, 1, kSparsestSample);
  for (int64_t start = 0; start + groups <= length; start += step) {
    for (int64_t i = 0; i < groups; ++i) {
      const Key key = key_of(x[start + i], flip);
      best[i] = key < best[i] ? key : best[i];
    }
  }
  return nth_key(std::span(keys), k - 1);
}

/// A bit for each element of a block whose key may not exceed `bound`. It compares the elements
/// themselves, which takes a third of the instructions, and lets every NaN through.
template <class T, class Key = KeyOf<T>>
HWY_INLINE uint64_t candidates_in(const T* block, Key flip, Key bound) {
  Key turn = flip;
  if constexpr (std::is_floating_point_v<T>) {
    constexpr Key kSign = std::numeric_limits<Key>::lowest();
    const Key key = std::max<Key>(bound ^ flip, kSign + 1);
    turn &= kSign;
    bound = (key < 0 ? -key | kSign : key) ^ turn;
  }
  const Tag<T> d;
  const auto misses_at = [&](int64_t lane) HWY_ATTR {
    return hn::Gt(hn::Xor(hn::LoadU(d, block + lane), splat(std::bit_cast<T>(turn))),
                  splat(std::bit_cast<T>(bound)));
  };
  auto all_miss = misses_at(0);
#pragma GCC unroll 16
  for (int64_t lane = kLanes<T>; lane < kBlock; lane += kLanes<T>) {
    all_miss = hn::And(all_miss, misses_at(lane));
  }
  if (hn::AllTrue(d, all_miss)) return 0;
  uint64_t misses = 0;
#pragma GCC unroll 16
  for (int64_t lane = 0; lane < kBlock; lane += kLanes<T>) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, misses_at(lane), reinterpret_cast<uint8_t*>(&bits));
    misses |= bits << lane;
  }
  return ~misses;
}

/// Adds, in order, the elements of [begin, end) below `bound` and the first `k` that equal it.
template <class T, class Key = KeyOf<T>>
void collect(const T* x, int64_t begin, int64_t end, Key flip, Key bound, int64_t k,
             Ranking<Key>& ranking) {
  int64_t ties = 0;
  for (int64_t start = begin; start < end; start += kBlock) {
    uint64_t hits = start + kBlock <= end ? candidates_in(x + start, flip, bound)
                                          : (uint64_t{1} << (end - start)) - 1;
    for (; hits != 0; hits &= hits - 1) {
      const int64_t position = start + std::countr_zero(hits);
      const Key key = key_of(x[position], flip);
      if (key > bound) continue;
      ranking.entries.push_back({key, static_cast<Key>(position)});
      if (key == bound && ++ties == k) {
        if (bound == std::numeric_limits<Key>::lowest()) return;
        --bound;
      }
    }
  }
}

/// Writes the first `k` in order, of the `length` elements whose keys and positions are given.
template <class T, class Key, class Position>
HWY_INLINE void place_by_counting(const T* elements, const Key* keys, const Position& position_of,
                                  int64_t length, int64_t k, T* values, int64_t* positions) {
  const Tag<Key> d;
  std::array<Key, kCountingLimit> places;
  for (int64_t first = 0; first < length; first += kLanes<Key>) {
    const Vector<Key> own = hn::LoadU(d, keys + first);
    const Vector<Key> lanes = hn::Iota(d, static_cast<Key>(first));
    const auto ones = [&](auto mask) HWY_ATTR { return hn::VecFromMask(d, mask); };  // each -1
    Vector<Key> place = splat(static_cast<Key>(first));
    int64_t j = 0;
    for (; j < first; ++j) place += ones(splat(keys[j]) > own);
    for (; j < std::min(first + kLanes<Key>, length); ++j) {
      const auto wins_tie = hn::And(splat(keys[j]) == own, splat(static_cast<Key>(j)) < lanes);
      place -= ones(hn::Or(splat(keys[j]) < own, wins_tie));
    }
    for (; j < length; ++j) place -= ones(splat(keys[j]) < own);
    hn::StoreU(place, d, places.data() + first);
  }
  std::array<uint8_t, kCountingLimit> order;
  for_each_staged(
      length, [&](int64_t i) { return std::pair(places[i], i); },
      [&](std::pair<Key, int64_t> found) {
        order[found.first] = static_cast<uint8_t>(found.second);
      });
  for (int64_t i = 0; i < k; ++i) {
    positions[i] = position_of(order[i]);
    values[i] = elements[positions[i]];
  }
}

/// The same for a row of at most `kFew`.
template <class T, class Key = KeyOf<T>>
HWY_INLINE void place_few(const T* elements, Key flip, int64_t length, int64_t k, T* values,
                          int64_t* positions) {
  std::array<Key, kFew> keys;
#pragma GCC unroll 4
  for (int i = 0; i < kFew; ++i) {
    keys[i] = i < length ? key_of(elements[i], flip) : std::numeric_limits<Key>::max();
  }
  uint32_t order = 0;  // a byte for each place
#pragma GCC unroll 4
  for (int i = 1; i < kFew; ++i) {
    int place = 0;
#pragma GCC unroll 4
    for (int j = 0; j < kFew; ++j) place += j < i ? keys[j] <= keys[i] : keys[j] < keys[i];
    order |= static_cast<uint32_t>(i) << 8 * place;
  }
  for (int64_t i = 0; i < k; ++i, order >>= 8) {
    positions[i] = order & 0xFF;
    values[i] = elements[order & 0xFF];
  }
}

/// Leaves in `ranking` the best `k` of elements [begin, end).
template <class T, class Key = KeyOf<T>>
void select_best(const T* x, int64_t begin, int64_t end, Key flip, int64_t k,
                 Ranking<Key>& ranking) {
  const int64_t groups = (2 * k + kBlock - 1) / kBlock * kBlock;
  if (end - begin >= 2 * groups) {
    ranking.entries.clear();
    const Key bound = bound_for(x + begin, end - begin, flip, k, groups, ranking.keys);
    collect(x, begin, end, flip, bound, k, ranking);
  } else {
    ranking.entries.resize(static_cast<size_t>(end - begin));
    Entry<Key>* entries = ranking.entries.data();
    for (int64_t i = begin; i < end; ++i) {
      entries[i - begin] = {key_of(x[i], flip), static_cast<Key>(i)};
    }
  }
  ranking.keep_best(k);
}

template <class T, class Key = KeyOf<T>>
void top_k_as(const Array& x, bool descending, const Array& values, const Array& positions) {
  const Key flip = descending ? -1 : 0;
  const int64_t length = x.shape().back();
  const int64_t k = values.shape().back();
  const int64_t rows = values.size() / k;
  const int64_t segments = std::max<int64_t>(length / std::max(kSegment, k * kSegmentPerKept), 1);
  const int64_t span = length / segments;

  // Long rows are cut up first, so that even a single one keeps every thread busy.
  std::vector<Entry<Key>> finalists(segments > 1 ? static_cast<size_t>(rows * segments * k) : 0);
  parallel_for(segments > 1 ? rows * segments : 0, 1, [&](int64_t begin, int64_t end) {
    Ranking<Key> ranking;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t segment = task % segments;
      select_best(x.data<T>() + task / segments * length, segment * span,
                  segment + 1 == segments ? length : (segment + 1) * span, flip, k, ranking);
      std::ranges::copy(ranking.entries, finalists.begin() + task * k);
    }
  });

  const int64_t grain = std::min(grain_for(kFilterGrain, length), grain_for(kSortGrain, k));
  parallel_for(rows, grain, [&](int64_t begin, int64_t end) {
    Ranking<Key> ranking;
    std::array<Key, kCountingLimit> keys{};
    for (int64_t row = begin; row < end; ++row) {
      const T* elements = x.data<T>() + row * length;
      T* value = values.data<T>() + row * k;
      int64_t* position = positions.data<int64_t>() + row * k;
      if (length <= kFew) {
        place_few(elements, flip, length, k, value, position);
        continue;
      }
      if (length <= kCountingLimit) {
        for (int64_t i = 0; i < length; ++i) keys[i] = key_of(elements[i], flip);
        place_by_counting(elements, keys.data(), std::identity(), length, k, value, position);
        continue;
      }
      if (segments == 1) {
        select_best(elements, 0, length, flip, k, ranking);
      } else {
        const auto first = finalists.begin() + row * segments * k;
        ranking.entries.assign(first, first + segments * k);
        ranking.keep_best(k);
      }
      if (k <= kCountingLimit) {
        std::ranges::transform(ranking.entries, keys.begin(), &Entry<Key>::key);
        const auto position_of = [&](size_t i) { return ranking.entries[i].position; };
        place_by_counting(elements, keys.data(), position_of, k, k, value, position);
        continue;
      }
      ranking.sort();
      for (const Entry<Key>& entry : ranking.entries) {
        *value++ = elements[entry.position];
        *position++ = entry.position;
      }
    }
  });
}

void top_k(const Array& x, bool descending, const Array& values, const Array& positions) {
  if (values.size() == 0) return;
  if (x.shape().back() == 1) {
    copies().copy(x, values);
    return copies().fill(0, positions);
  }
  // A position is as wide as its key.
  const bool wide = x.item_size() == 8 || x.shape().back() > std::numeric_limits<int32_t>::max();
  const auto run = [&](DType dtype, auto kernel) {
    const Array chosen = dtype == x.dtype() ? values : Array({values.shape(), dtype}, x.place());
    kernel(copies().contiguous(x, dtype), descending, chosen, positions);
    if (dtype != x.dtype()) copies().copy(chosen, values);
  };
  if (is_floating(x.dtype())) {
    wide ? run(DType::Float64, top_k_as<double>) : run(DType::Float32, top_k_as<float>);
  } else {
    wide ? run(DType::Int64, top_k_as<int64_t>) : run(DType::Int32, top_k_as<int32_t>);
  }
}

template <class T>
RowGroups group_rows_as(const Array& x) {
  const int64_t count = x.shape(0);
  const int64_t width = x.shape(1);
  const auto row = [&](int64_t i) {
    return std::span(x.data<T>() + i * width, static_cast<size_t>(width));
  };
  const auto vector = [&](int64_t size) { return Array({{size}, DType::Int64}, x.place()); };

  const Array sorted = vector(count);
  auto* order = sorted.data<int64_t>();
  if (width == 1) {
    top_k(x.select(1, 0), false, Array({{count}, x.dtype()}, x.place()), sorted);
  } else {
    const auto key = [](T element) { return key_of(element, 0); };
    std::iota(order, order + count, 0);
    std::stable_sort(order, order + count, [&](int64_t a, int64_t b) {
      return std::ranges::lexicographical_compare(row(a), row(b), {}, key, key);
    });
  }

  const Array inverse = vector(count);
  int64_t groups = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i == 0 || !std::ranges::equal(row(order[i - 1]), row(order[i]))) ++groups;
    inverse.data<int64_t>()[order[i]] = groups - 1;
  }
  RowGroups result{vector(groups), inverse, copies().zeros({{groups}, DType::Int64}, x.place())};
  for (int64_t i = count - 1; i >= 0; --i) {
    const int64_t group = inverse.data<int64_t>()[i];
    result.first.data<int64_t>()[group] = i;
    ++result.counts.data<int64_t>()[group];
  }
  return result;
}

RowGroups group_rows(const Array& x) {
  if (x.dtype() == DType::Float32) return group_rows_as<float>(copies().contiguous(x));
  if (is_floating(x.dtype())) return group_rows_as<double>(copies().contiguous(x, DType::Float64));
  const Array integers = copies().contiguous(x, DType::Int64);
  std::optional<RowGroups> groups = x.shape(1) == 1 ? group_by_table(integers) : std::nullopt;
  return groups ? *std::move(groups) : group_rows_as<int64_t>(integers);
}

}  // namespace

void install_sorting(SortingKernels& table) {
  table.top_k.function = top_k;
  table.group_rows.function = group_rows;
  table.bincount.function = bincount;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_sorting);

void install(SortingKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_sorting)(table);
  install_nonzero(table);
  table.searchsorted.function = searchsorted;
}

}  // namespace umiak::cpu
#endif
