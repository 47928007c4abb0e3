#pragma once

// The one way in which duplicates are grouped, for scatter, merging and sparse optimizers. Slots
// are sorted by their row, and one thread adds up a run of equal rows, in order. There are no
// atomic additions, whose order would change from one run of a program to the next.

#include "umiak/kernels/cuda/fold.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {

/// Sorted entries, each a row and a slot. Rows from `height` on stand for bad indices.
struct Runs {
  Integers rows;
  Integers slots;
  int64_t count;
  int64_t height;

  constexpr bool is_sound() const { return rows[count - 1] < height; }

  constexpr bool starts(int64_t entry) const {
    return rows[entry] < height && (entry == 0 || rows[entry - 1] != rows[entry]);
  }

  /// Most runs are short, so the search widens from the start.
  UMIAK_DEVICE int64_t end_of(int64_t entry) const {
    const int64_t row = rows[entry];
    int64_t reach = 1;
    for (; entry + reach < count && rows[entry + reach] == row; reach *= 4) entry += reach;
    return first_failing(entry + 1, std::min(entry + reach, count),
                         [&](int64_t other) { return rows[other] == row; });
  }
};

/// Owns the memory of Runs.
struct SortedSlots {
  library::Pairs pairs;
  int64_t height;

  Runs runs() const {
    return {Integers(pairs.keys), Integers(pairs.values), pairs.keys.size(), height};
  }
};

/// Sorts `count` entries, at least one, by their rows. `entry_of(i)` gives a row, and a slot that
/// is below `slots`.
template <class EntryOf>
SortedSlots sort_entries(int64_t count, int64_t height, int64_t slots, EntryOf entry_of) {
  const DType dtype = std::max({count, height, slots}) <= INT32_MAX ? DType::Int32 : DType::Int64;
  const SortedSlots unsorted{{fresh({count}, dtype), fresh({count}, dtype)}, height};
  launch(count, [=, entries = unsorted.runs()] UMIAK_DEVICE(int64_t i) {
    const auto [row, slot] = entry_of(i);
    entries.rows.set(i, row >= 0 && row < height ? row : height);
    entries.slots.set(i, slot);
  });
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(height) | 1U));
  return {library::sort(unsorted.pairs, bits), height};
}

/// Sorts `count` slots by `row_of(slot)`.
template <class RowOf>
SortedSlots sort_slots(int64_t count, int64_t height, RowOf row_of) {
  return sort_entries(count, height, count,
                      [=] UMIAK_DEVICE(int64_t slot) { return Offsets<2>{row_of(slot), slot}; });
}

/// The same for a contiguous int64 vector of rows.
SortedSlots sort_rows(const Array& rows, int64_t height);

/// One pack of the entries [begin, end), in one of several matrices.
struct RunPack {
  int64_t outer;
  int64_t pack;
  int64_t begin;
  int64_t end;
};

/// Calls `body(run_pack)` for each run of a good row. Were there a thread for each entry, most
/// would end at once and leave their places idle. So one takes the runs that start among several
/// entries.
template <class Body>
void launch_runs(const Runs& runs, int64_t outers, int64_t width, Body body) {
  constexpr int64_t kMostEntries = 16;
  const Divisor packs(divide_up(width, kPack));
  const int64_t load = outers * runs.count * packs.value() / (2 * kFullLoad);
  // Narrow rows are read best by neighbouring threads.
  const int64_t span = packs.value() < 4 ? 1 : std::clamp<int64_t>(load, 1, kMostEntries);
  const Divisor spans(divide_up(runs.count, span));
  launch(outers * spans.value() * packs.value(), [=] UMIAK_DEVICE(int64_t item) {
    const auto [row, pack] = packs.divide(item);
    const auto [outer, number] = spans.divide(row);
    int64_t entry = number * span;
    const int64_t stop = std::min(entry + span, runs.count);
    if (entry > 0 && runs.rows[entry - 1] == runs.rows[entry]) {
      if (runs.rows[entry] == runs.rows[stop - 1]) return;
      entry = runs.end_of(entry);
    }
    while (entry < stop && runs.rows[entry] < runs.height) {
      const int64_t end = runs.end_of(entry);
      body(RunPack{outer, pack, entry, end});
      entry = end;
    }
  });
}

/// Combines the values of a run. So that a long one takes few steps, each block of 32 entries has
/// the total of the run that it starts with, each block of 32 such blocks too, and so on.
template <class T>
class RunTotals {
 public:
  /// `values` is [outer, slots, width], of T. If there are `factors`, each entry's multiplies its
  /// values. `kept` must live until the last kernel is launched.
  RunTotals(const Runs& runs, const Array& values, Combiner op, std::vector<Array>& kept,
            const T* factors = nullptr)
      : runs_(runs), op_(op), width_(values.shape(2)), factors_(factors) {
    levels_[0] = level_of(values);
    // The top level is read from end to end by a run that spans it.
    constexpr int64_t kMostOnTop = 8 << kFanBits;
    for (int64_t size = runs.count; size > kMostOnTop && top_ + 1 < kMostLevels;) {
      size = divide_up(size, 1 << kFanBits);
      const Array& totals =
          kept.emplace_back(fresh(values.shape().replace(1, size), values.dtype()));
      levels_[++top_] = level_of(totals);
      const Divisor packs(divide_up(width_, kPack));
      launch(values.shape(0) * size * packs.value(),
             Summary{*this, op.identity<T>(), packs, Divisor(size)});
    }
  }

  /// `total` combined with the values of entries that end a run.
  UMIAK_DEVICE Pack<T> operator()(Pack<T> total, RunPack run) const {
    auto [outer, pack, begin, end] = run;
    for (int level = 0; begin < end; ++level) {
      const int64_t block = int64_t{1} << (kFanBits * (level + 1));
      const int64_t stop = level == top_ ? end : std::min(end, (begin + block - 1) & -block);
      total = add_level(total, level, outer, pack, begin, stop);
      begin = stop;
    }
    return total;
  }

  /// Fills the top level from the one below.
  struct Summary {
    RunTotals totals;
    T identity;
    Divisor packs;
    Divisor blocks;

    UMIAK_DEVICE void operator()(int64_t item) const {
      const auto [row, pack] = packs.divide(item);
      const auto [outer, block] = blocks.divide(row);
      const int bits = kFanBits * totals.top_;
      Runs own = totals.runs_;
      own.count = std::min(own.count, (block + 1) << bits);
      const Pack<T> total = totals.add_level(Pack<T>::of(identity), totals.top_ - 1, outer, pack,
                                             block << bits, own.end_of(block << bits));
      const Level& top = totals.levels_[totals.top_];
      store_pack(total, top.data, totals.stretch(top, outer, block, pack));
    }
  };

 private:
  static constexpr int kFanBits = 5;
  static constexpr int kMostLevels = 6;

  struct Level {
    T* data = nullptr;
    Offsets<3> strides{};
  };

  static Level level_of(const Array& x) {
    return {pointer<T>(x), {x.stride(0), x.stride(1), x.stride(2)}};
  }

  constexpr Stretch stretch(const Level& level, int64_t outer, int64_t row, int64_t pack) const {
    return {outer * level.strides[0] + row * level.strides[1] + pack * kPack * level.strides[2],
            level.strides[2], pack_size(pack, width_)};
  }

  /// Takes in the blocks of one level that start in [begin, end).
  UMIAK_DEVICE Pack<T> add_level(Pack<T> total, int level, int64_t outer, int64_t pack,
                                 int64_t begin, int64_t end) const {
    const Level& from = levels_[level];
    const int bits = kFanBits * level;
    const int64_t last = (end + (int64_t{1} << bits) - 1) >> bits;
    for (int64_t first = begin >> bits; first < last; first += kReadAhead) {
      std::array<int64_t, kReadAhead> rows;
      std::array<Pack<T>, kReadAhead> values;
      UMIAK_UNROLL for (int i = 0; i < kReadAhead; ++i) {
        rows[i] = level == 0 && first + i < last ? runs_.slots[first + i] : first + i;
      }
      UMIAK_UNROLL for (int i = 0; i < kReadAhead; ++i) {
        if (first + i < last)
          values[i] = load_pack<T>(from.data, stretch(from, outer, rows[i], pack));
      }
      UMIAK_UNROLL for (int i = 0; i < kReadAhead; ++i) {
        if (first + i >= last) break;
        if constexpr (std::is_floating_point_v<T>) {
          if (level == 0 && factors_ != nullptr) {
            UMIAK_UNROLL for (int k = 0; k < kPack; ++k) values[i][k] *= factors_[first + i];
          }
        }
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) total[k] = op_(total[k], values[i][k]);
      }
    }
    return total;
  }

  Runs runs_;
  Combiner op_;
  int64_t width_;
  const T* factors_;
  int top_ = 0;
  std::array<Level, kMostLevels> levels_;
};

/// `x` as [outer, slots, width] in the dtype of T, without a copy where that can be.
template <class T>
Array run_values(const Array& x, const Shape& shape) {
  return kernels().reshape(x.dtype() == dtype_of<T>() ? x : kernels().copy_of(x, dtype_of<T>()),
                           shape);
}

}  // namespace umiak::cuda
