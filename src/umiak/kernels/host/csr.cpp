#include "umiak/kernels/host/csr.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

#include "umiak/core/host_vector.h"
#include "umiak/core/parallel.h"

namespace umiak::host {
namespace {

/// The elements that are worth a thread. An entry costs as much as 8 of them, at least.
constexpr int64_t kGrain = 65536;
constexpr int64_t kLeastCost = 8;

/// How many entries ahead the row that one names is prefetched. From benchmarks/sparse_products.
constexpr int64_t kAhead = 8;

Array integers(int64_t count) { return {{{count}, DType::Int64}, Place{}}; }

struct Rows {
  explicit Rows(const CsrPattern& pattern)
      : starts(pattern.starts.data<int64_t>()),
        columns(pattern.columns.data<int64_t>()),
        height(pattern.starts.size() - 1) {}

  auto entries(int64_t row) const { return std::views::iota(starts[row], starts[row + 1]); }
  int64_t count() const { return starts[height]; }

  /// The column of an entry a little after this one.
  int64_t column_after(int64_t entry) const {
    return columns[std::min(entry + kAhead, count() - 1)];
  }

  const int64_t* starts;
  const int64_t* columns;
  int64_t height;
};

/// Sorts lists of columns and drops their repeats. It has a bit for each column and one for each
/// word of those, and reads them in order.
class ColumnSorter {
 public:
  explicit ColumnSorter(int64_t width)
      : words_(static_cast<size_t>(width) / 64 + 1), blocks_(words_.size() / 64 + 1) {}

  /// Returns the list's new end. It may write one place past the old one.
  int64_t* operator()(int64_t* first, int64_t* last) {
    if (std::ssize(blocks_) > kBlocksPerColumn * (last - first)) {
      std::sort(first, last);
      return std::unique(first, last);
    }
    uint64_t* const words = words_.data();
    uint64_t* const blocks = blocks_.data();
    for (const int64_t column : std::span(first, last)) {
      words[column >> 6] |= uint64_t{1} << (column & 63);
      blocks[column >> 12] |= uint64_t{1} << (column >> 6 & 63);
    }
    for (int64_t block = 0; block < std::ssize(blocks_); ++block) {
      for (uint64_t used = std::exchange(blocks[block], 0); used != 0; used &= used - 1) {
        const int64_t word = block * 64 + std::countr_zero(used);
        uint64_t bits = std::exchange(words[word], 0);
        // Few words have a third bit, so the first two take no branch.
        *first++ = word * 64 + std::countr_zero(bits);
        bits &= bits - 1;
        *first = word * 64 + std::countr_zero(bits | uint64_t{1} << 63);
        first += bits != 0 ? 1 : 0;
        while ((bits &= bits - 1) != 0) *first++ = word * 64 + std::countr_zero(bits);
      }
    }
    return first;
  }

 private:
  /// With more, a comparison sort is quicker than a look at each block.
  static constexpr int64_t kBlocksPerColumn = 16;

  std::vector<uint64_t> words_;
  std::vector<uint64_t> blocks_;
};

/// Gustavson's algorithm: a row of c is spread over a dense one while it is worked on.
template <class T, int kWanted>
void contract_rows(const std::array<CsrPattern, 3>& patterns, int64_t width,
                   const std::array<Array, 3>& values, int64_t first, int64_t last) {
  const Rows a(patterns[0]);
  const Rows b(patterns[1]);
  const Rows c(patterns[2]);
  T* const of_a = values[0].data<T>();
  T* const of_b = values[1].data<T>();
  T* const of_c = values[2].data<T>();
  std::vector<T> room(static_cast<size_t>(width));
  T* const spread = room.data();
  for (int64_t row = first; row < last; ++row) {
    if constexpr (kWanted != 2) {
      for (const int64_t entry : c.entries(row)) spread[c.columns[entry]] = of_c[entry];
    }
    for (const int64_t left : a.entries(row)) {
      const int64_t later = b.starts[a.column_after(left)];
      __builtin_prefetch(b.columns + later);
      __builtin_prefetch(of_b + later);
      T value = kWanted == 0 ? 0 : of_a[left];
      for (const int64_t right : b.entries(a.columns[left])) {
        if constexpr (kWanted == 0) value += of_b[right] * spread[b.columns[right]];
        if constexpr (kWanted == 1) of_b[right] += value * spread[b.columns[right]];
        if constexpr (kWanted == 2) spread[b.columns[right]] += value * of_b[right];
      }
      if constexpr (kWanted == 0) of_a[left] = value;
    }
    if constexpr (kWanted == 2) {
      for (const int64_t entry : c.entries(row)) {
        of_c[entry] = std::exchange(spread[c.columns[entry]], 0);
      }
    }
  }
}

template <class T>
void contract_as(const std::array<CsrPattern, 3>& patterns, int64_t width,
                 const std::array<Array, 3>& values, int wanted) {
  if (wanted == 1) {
    // Any row may add to any of b's entries, so one thread takes them all.
    std::fill_n(values[1].data<T>(), values[1].size(), 0);
    return contract_rows<T, 1>(patterns, width, values, 0, Rows(patterns[0]).height);
  }
  for_row_ranges(patterns[2], 1, [&](int64_t first, int64_t last) {
    (wanted == 0 ? contract_rows<T, 0> : contract_rows<T, 2>)(patterns, width, values, first, last);
  });
}

}  // namespace

void for_row_ranges(const CsrPattern& pattern, int64_t width,
                    FunctionRef<void(int64_t, int64_t)> body) {
  const Rows rows(pattern);
  // A row counts as one more entry, so that empty ones are divided too.
  const auto row_from = [&](int64_t work) {
    return *std::ranges::partition_point(
        std::views::iota(int64_t{0}, rows.height + 1),
        [&](int64_t row) { return rows.starts[row] + row < work; });
  };
  parallel_for(rows.count() + rows.height, grain_for(kGrain, std::max(width, kLeastCost)),
               [&](int64_t begin, int64_t end) { body(row_from(begin), row_from(end)); });
}

SortedEntries sort_by_row(const Array& rows, const Array& columns, int64_t height) {
  const Array starts = integers(height + 1);
  const std::span<int64_t> bounds = integers_of(starts);
  std::ranges::fill(bounds, 0);
  for (const int64_t row : integers_of(rows)) ++bounds[static_cast<size_t>(row) + 1];
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  if (std::ranges::is_sorted(integers_of(rows))) return {{starts, columns}, {}};

  const SortedEntries sorted{{starts, integers(rows.size())}, integers(rows.size())};
  std::vector<int64_t> next(bounds.begin(), bounds.end());
  for (int64_t entry = 0; entry < rows.size(); ++entry) {
    const int64_t place = next[static_cast<size_t>(rows.data<int64_t>()[entry])]++;
    sorted.pattern.columns.data<int64_t>()[place] = columns.data<int64_t>()[entry];
    sorted.order.data<int64_t>()[place] = entry;
  }
  return sorted;
}

Array rows_of(const CsrPattern& pattern) {
  const Rows rows(pattern);
  Array out = integers(rows.count());
  for (int64_t row = 0; row < rows.height; ++row) {
    std::fill(out.data<int64_t>() + rows.starts[row], out.data<int64_t>() + rows.starts[row + 1],
              row);
  }
  return out;
}

CsrPattern product_pattern(const CsrPattern& a, const CsrPattern& b, int64_t width) {
  const Rows left(a);
  const Rows right(b);
  const Array starts = integers(left.height + 1);
  int64_t* const ends = starts.data<int64_t>() + 1;
  ends[-1] = 0;
  // The result's size is not known yet, so each band of rows gets a list of its own.
  constexpr int64_t kBand = 256;
  std::vector<Array> bands(static_cast<size_t>((left.height + kBand - 1) / kBand));
  for_row_ranges(a, 1 + right.count() / (right.height + 1), [&](int64_t first, int64_t last) {
    ColumnSorter sort(width);
    std::vector<int64_t> found;
    for (int64_t band = (first + kBand - 1) / kBand; band * kBand < last; ++band) {
      int64_t size = 0;
      for (int64_t row = band * kBand; row < std::min((band + 1) * kBand, left.height); ++row) {
        const int64_t start = size;
        for (const int64_t entry : left.entries(row)) {
          __builtin_prefetch(right.columns + right.starts[left.column_after(entry)]);
          const int64_t* const bounds = right.starts + left.columns[entry];
          const int64_t count = bounds[1] - bounds[0];
          if (size + count >= std::ssize(found))
            found.resize(2 * static_cast<size_t>(size + count) + 1);
          std::copy_n(right.columns + bounds[0], count, found.data() + size);
          size += count;
        }
        size = sort(found.data() + start, found.data() + size) - found.data();
        ends[row] = size - start;
      }
      bands[static_cast<size_t>(band)] = host_vector({found.data(), static_cast<size_t>(size)});
    }
  });
  std::partial_sum(ends, ends + left.height, ends);
  const Array columns = integers(ends[left.height - 1]);
  int64_t* out = columns.data<int64_t>();
  for (const Array& band : bands) out = std::ranges::copy(integers_of(band), out).out;
  return {starts, columns};
}

void contract(const std::array<CsrPattern, 3>& patterns, int64_t width,
              const std::array<Array, 3>& values, int wanted) {
  const auto run = values[0].dtype() == DType::Float32 ? contract_as<float> : contract_as<double>;
  run(patterns, width, values, wanted);
}

}  // namespace umiak::host
