#include "umiak/kernels/cpu/reduction/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>

namespace umiak::cpu {
namespace {

/// Up to this k, one search for each entry that is kept beats a selection.
constexpr int64_t kFewKept = 4;
/// Up to this many keys, the standard library finishes a selection.
constexpr std::ptrdiff_t kShortSelection = 8;

/// Lowest byte first, over the bytes in which the keys' distances from the smallest can differ.
template <class Key>
void sort_by_radix(std::vector<Entry<Key>>& entries, std::vector<Entry<Key>>& spare) {
  using Bits = std::make_unsigned_t<Key>;
  const auto [lowest, highest] = std::ranges::minmax(entries, {}, &Entry<Key>::key);
  const auto base = static_cast<Bits>(lowest.key);
  const auto width = static_cast<int>(std::bit_width(static_cast<Bits>(highest.key) - base));
  for (int shift = 0; shift < width; shift += 8) {
    const auto digit = [base, shift](const Entry<Key>& entry) {
      return static_cast<uint8_t>((static_cast<Bits>(entry.key) - base) >> shift);
    };
    std::array<Bits, 256> next{};
    for (const Entry<Key>& entry : entries) ++next[digit(entry)];
    if (next[digit(entries[0])] == entries.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), Bits{0});
    Entry<Key>* to = spare.data();
    for (const Entry<Key> entry : entries) to[next[digit(entry)]++] = entry;
    entries.swap(spare);
  }
}

/// Moves the first of the best entries to the front, and keeps the others in their order.
template <class Key>
void promote_best(Entry<Key>* first, Entry<Key>* last) {
  Entry<Key>* best = first;
  Key best_key = first->key;
  for (Entry<Key>* next = first + 1; next < last; ++next) {
    best += (next - best) & -static_cast<std::ptrdiff_t>(next->key < best_key);
    best_key = std::min(best_key, next->key);
  }
  const Entry<Key> promoted = *best;
  std::copy_backward(first, best, best + 1);
  *first = promoted;
}

/// Moves the keys that pass to the front, without a branch, and returns where they end.
template <class Key, class Test>
Key* partition(Key* first, Key* last, Test passes) {
  for (Key* next = first; next < last; ++next) {
    const Key key = *next;
    *next = *first;
    *first = key;
    first += passes(key) ? 1 : 0;
  }
  return first;
}

}  // namespace

template <class Key>
Key nth_key(std::span<Key> keys, int64_t index) {
  Key* first = keys.data();
  Key* last = first + keys.size();
  Key* nth = first + index;
  // Quickselect, which mispredicts far less than std::nth_element; that still bounds the worst
  // case.
  for (auto rounds = 2 * std::bit_width(keys.size()); rounds > 0 && last - first > kShortSelection;
       --rounds) {
    const std::ptrdiff_t quarter = (last - first) / 4;
    const Key a = first[quarter];
    const Key b = first[3 * quarter];
    const Key pivot = std::clamp(first[2 * quarter], std::min(a, b), std::max(a, b));
    Key* middle = partition(first, last, [pivot](Key key) { return key < pivot; });
    if (nth < middle) {
      last = middle;
    } else if (middle > first) {
      first = middle;
    } else {
      first = partition(first, last, [pivot](Key key) { return key == pivot; });
      if (nth < first) return pivot;
    }
  }
  std::nth_element(first, nth, last);
  return *nth;
}

template <class Key>
void Ranking<Key>::keep_best(int64_t k) {
  if (std::ssize(entries) <= k) return;
  if (k <= kFewKept) {
    for (int64_t i = 0; i < k; ++i)
      promote_best(entries.data() + i, entries.data() + entries.size());
    return entries.resize(static_cast<size_t>(k));
  }
  keys.resize(entries.size());
  std::ranges::transform(entries, keys.begin(), &Entry<Key>::key);
  const Key worst = nth_key(std::span(keys), k - 1);
  int64_t ties = k - std::ranges::count_if(keys, [worst](Key key) { return key < worst; });
  Entry<Key>* kept = entries.data();
  for (const Entry<Key> entry : entries) {
    const bool tie = entry.key == worst;
    *kept = entry;
    kept += (entry.key < worst) | (tie & (ties > 0));
    ties -= tie;
  }
  entries.resize(static_cast<size_t>(k));
}

template <class Key>
void Ranking<Key>::sort() {
  spare.resize(entries.size());
  sort_by_radix(entries, spare);
}

template struct Ranking<int32_t>;
template struct Ranking<int64_t>;
template int32_t nth_key(std::span<int32_t> keys, int64_t index);
template int64_t nth_key(std::span<int64_t> keys, int64_t index);

}  // namespace umiak::cpu
