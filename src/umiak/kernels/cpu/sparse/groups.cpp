#include "umiak/kernels/cpu/sparse/groups.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

#include "umiak/kernels/cpu/loops/staged.h"

namespace umiak::cpu {
namespace {

/// The counters of a digit this wide, and the cache lines that they point to, fit the caches.
constexpr int kWidestDigit = 11;

/// Below this, clearing the counters costs more than comparing.
constexpr int64_t kFewestForRadix = 128;

/// Entries are given their places this many at a time, and then moved.
constexpr int64_t kChunk = 256;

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
    int64_t* const places = next.data();
    for_each_staged(
        count, [&](int64_t i) { return digit(entries[i]); },
        [&](size_t found) { ++places[found]; });
    std::exclusive_scan(next.begin(), next.end(), next.begin(), int64_t{0});
    for (int64_t first = 0; first < count; first += kChunk) {
      const int64_t length = std::min(kChunk, count - first);
      std::array<int64_t, kChunk> targets;
      int64_t* target = targets.data();
      for_each_staged(
          length, [&](int64_t i) { return digit(entries[first + i]); },
          [&](size_t found) { *target++ = places[found]++; });
      for_each_staged(
          length, [&](int64_t i) { return std::pair(targets[i], entries[first + i]); },
          [&](std::pair<int64_t, Entry> move) { spare[move.first] = move.second; });
    }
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
  const int64_t words = (total + 1) * static_cast<int64_t>(sizeof(Entry) / 8);
  slots_ = int64_vector(words);
  starts_ = int64_vector(words);
  auto* entries = slots_.data<Entry>();
  const auto* ids = rows.data<int64_t>();
  int64_t count = 0;
  Picker picker(share);
  for (int64_t first = 0; first < total; first += Picker::kBatch) {
    for (const uint32_t pick : picker.pick(ids + first, std::min(Picker::kBatch, total - first))) {
      const int64_t slot = first + pick;
      entries[count++] = static_cast<Entry>(ids[slot]) << slot_bits | static_cast<Entry>(slot);
    }
  }
  if (count < kFewestForRadix) {
    std::sort(entries, entries + count);
  } else if (radix_sort(entries, starts_.data<Entry>(), count, slot_bits, row_bits) != entries) {
    std::swap(slots_, starts_);
    entries = slots_.data<Entry>();
  }

  // The results go over the entries and the spare buffer, which the caches hold by now.
  rows_ = int64_vector(count + 1);
  auto* const distinct = rows_.data<int64_t>();
  auto* const starts = starts_.data<int64_t>();
  auto* const slots = slots_.data<int64_t>();
  int64_t groups = 0;
  int64_t previous = -1;
  int64_t position = 0;
  for_each_staged(
      count, [&](int64_t i) { return entries[i]; },
      [&](Entry entry) {
        const auto row = static_cast<int64_t>(entry >> slot_bits);
        slots[position] = static_cast<int64_t>(entry & ((Entry{1} << slot_bits) - 1));
        distinct[groups] = row;
        starts[groups] = position++;
        groups += std::exchange(previous, row) != row ? 1 : 0;
      });
  starts[groups] = count;
  size_ = groups;
}

}  // namespace umiak::cpu
