#include "umiak/kernels/cpu/groups.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

namespace umiak::cpu {
namespace {

/// The counters of a digit this wide, and the cache lines that they point to, fit the caches.
constexpr int kWidestDigit = 11;

/// Below this, clearing the counters costs more than comparing.
constexpr int64_t kFewestForRadix = 128;

Array int64_vector(int64_t size) { return {{{size}, DType::Int64}, Place{}}; }

int bits_for(int64_t limit) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(limit - 1, 0))));
}

/// Sorts stably by the `bits` bits above `shift`. Returns whichever buffer holds the result.
template <class Entry>
Entry* radix_sort(Entry* entries, Entry* spare, int64_t count, int shift, int bits) {
  const int passes = (bits + kWidestDigit - 1) / kWidestDigit;
  std::vector<int64_t> next;
  for (int pass = 0; pass < passes; ++pass) {
    const int width = (bits + passes - 1) / passes;
    const auto digit = [low = shift + pass * width, mask = (size_t{1} << width) - 1](Entry entry) {
      return static_cast<size_t>(entry >> low) & mask;
    };
    next.assign(size_t{1} << width, 0);
    for (int64_t i = 0; i < count; ++i) ++next[digit(entries[i])];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    int64_t* __restrict const places = next.data();
    for (int64_t i = 0; i < count; ++i) spare[places[digit(entries[i])]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

}  // namespace

Groups::Groups(const Array& rows, int64_t height, Share share) {
  const int row_bits = bits_for(height);
  const int slot_bits = bits_for(rows.size());
  if (row_bits + slot_bits < 64) {
    build<uint64_t>(rows, row_bits, slot_bits, share);
  } else {
    build<__uint128_t>(rows, row_bits, slot_bits, share);
  }
}

// An entry is a row and, below it, a slot, so that moving one number sorts both.
template <class Entry>
void Groups::build(const Array& rows, int row_bits, int slot_bits, Share share) {
  const int64_t total = rows.size();
  const Array memory = int64_vector(total * 2 * static_cast<int64_t>(sizeof(Entry) / 8));
  auto* entries = memory.data<Entry>();
  const auto* ids = rows.data<int64_t>();
  int64_t count = 0;
  for (int64_t slot = 0; slot < total; ++slot) {
    entries[count] = static_cast<Entry>(ids[slot]) << slot_bits | static_cast<Entry>(slot);
    count += share.has(ids[slot]) ? 1 : 0;
  }
  if (count < kFewestForRadix) {
    std::sort(entries, entries + count);
  } else {
    entries = radix_sort(entries, entries + total, count, slot_bits, row_bits);
  }

  rows_ = int64_vector(count + 1);
  starts_ = int64_vector(count + 1);
  slots_ = int64_vector(count);
  auto* const distinct = rows_.data<int64_t>();
  auto* const starts = starts_.data<int64_t>();
  auto* const slots = slots_.data<int64_t>();
  int64_t groups = 0;
  int64_t previous = -1;
  for (int64_t i = 0; i < count; ++i) {
    const auto row = static_cast<int64_t>(entries[i] >> slot_bits);
    slots[i] = static_cast<int64_t>(entries[i] & ((Entry{1} << slot_bits) - 1));
    distinct[groups] = row;
    starts[groups] = i;
    groups += row != previous ? 1 : 0;
    previous = row;
  }
  starts[groups] = count;
  size_ = groups;
}

}  // namespace umiak::cpu
