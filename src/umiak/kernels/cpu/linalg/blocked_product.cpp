// A block of `b` is packed into panels that stay in the second-level cache. A few rows of `a` at a
// time stay in the first, and meet each panel in turn.

#include "umiak/kernels/cpu/linalg/blocked_product.h"

#include <memory>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/shape/move.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/linalg/blocked_product.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The sums that the registers hold are so many rows of so many vectors.
constexpr int64_t kRows = 6;
constexpr int64_t kVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
template <class T>
constexpr int64_t kPanel = kVectors * kLanes<T>;
template <class T>
constexpr auto kLine = static_cast<int64_t>(kAlignment / sizeof(T));

// These were timed with AVX2, on the dense and routing workloads of scripts/benchmark.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 256;
/// The rows of `a` that are copied together where its rows have gaps.
constexpr int64_t kBand = 8 * kRows;
/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 18;

template <class T>
struct alignas(kAlignment) Scratch {
  std::array<T, kBlockDepth * kBlockColumns> panels;
  std::array<T, kBlockDepth * kBand> band;
};

/// Copies [count, length] elements into gapless rows that start `pitch` apart.
template <class T>
void copy_block(const T* from, int64_t row, int64_t column, int64_t count, int64_t length, T* to,
                int64_t pitch) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  const auto bytes = [](const T* at) { return reinterpret_cast<std::byte*>(const_cast<T*>(at)); };
  constexpr DType kType = kSize == 4 ? DType::Float32 : DType::Float64;
  mover_for(kType, kType)(
      {{{bytes(to), bytes(from)}, {1, column}, length}, {pitch * kSize, row * kSize}, count});
}

template <class T>
void pack_panels(const Tile<T> block, T* panels) {
  // Gapless rows are read a few at a time from end to end, which the prefetcher can follow.
  constexpr int64_t kSwept = 4;
  const int64_t whole = block.b_column == 1 ? block.n / kPanel<T> * kPanel<T> : 0;
  for (int64_t top = 0; top < block.k; top += kSwept) {
    for (int64_t left = 0; left < whole; left += kPanel<T>) {
      for (int64_t row = top; row < std::min(top + kSwept, block.k); ++row) {
        for_vectors<T>(kPanel<T>, [&](auto at) HWY_ATTR {
          at.store(at.load(block.b + row * block.b_row + left),
                   panels + left * block.k + row * kPanel<T>);
        });
      }
    }
  }
  for (int64_t left = whole; left < block.n; left += kPanel<T>) {
    const int64_t width = std::min(kPanel<T>, block.n - left);
    T* panel = panels + left * block.k;
    if (width < kPanel<T>) std::fill_n(panel, kPanel<T> * block.k, 0);
    copy_block(block.b + left * block.b_column, block.b_row, block.b_column, block.k, width, panel,
               kPanel<T>);
  }
}

/// With the first `kUsed` vectors of the panel.
template <int64_t kCount, int64_t kUsed, class T>
HWY_INLINE void multiply_panel(const Tile<T>& rows, const T* panel, int64_t left) {
  std::array<Vector<T>, kCount * kUsed> sums;
  sums.fill(splat(T{0}));
  for (int64_t i = 0; i < kCount; ++i) {
    __builtin_prefetch(rows.out + i * rows.out_row + left + kUsed * kLanes<T> - 1, 1);
  }
  const int64_t a_row = rows.a_row;
  const int64_t a_column = rows.a_column;
  const T* a = rows.a;
#pragma GCC unroll 4
  for (const T* end = panel + rows.k * kPanel<T>; panel < end; a += a_column, panel += kPanel<T>) {
#pragma GCC unroll 32
    for (int64_t s = 0; s < kCount * kUsed; ++s) {
      const Vector<T> b = hn::Load(Tag<T>(), panel + s % kUsed * kLanes<T>);
      sums.data()[s] = hn::MulAdd(splat(a[s / kUsed * a_row]), b, sums.data()[s]);
    }
  }
  const bool is_whole = left + kUsed * kLanes<T> <= rows.n;
#pragma GCC unroll 32
  for (int64_t s = 0; s < kCount * kUsed; ++s) {
    T* out = rows.out + s / kUsed * rows.out_row;
    const auto finish = [&](auto at) HWY_ATTR {
      at.store(rows.accumulate ? sums.data()[s] + at.load(out) : sums.data()[s], out);
    };
    const int64_t column = left + s % kUsed * kLanes<T>;
    if (is_whole) {
      finish(WholeVector<T>{column});
    } else if (column < rows.n) {
      finish(PartVector<T>{column, std::min(rows.n - column, kLanes<T>)});
    }
  }
}

/// Asks for columns [begin, end) of the `count` rows of `a` that follow the first `count`.
template <class T>
HWY_INLINE void prefetch_rows(const Tile<T>& rows, int64_t count, int64_t begin, int64_t end) {
  for (int64_t i = count; i < 2 * count; ++i) {
    for (int64_t at = begin; at < std::min(end, rows.k); at += kLine<T>) {
      __builtin_prefetch(rows.a + i * rows.a_row + at, 0, 2);
    }
  }
}

/// Takes the rows of `a` by `kCount`, and the rest together. `b` is packed.
template <int64_t kCount, class T>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(Tile<T> rows) {
  for (; rows.m >= kCount; rows.m -= kCount) {
    for (int64_t left = 0; left < rows.n; left += kPanel<T>) {
      if (rows.a_column == 1) prefetch_rows(rows, kCount, 2 * left, 2 * (left + kPanel<T>));
      if (left + kPanel<T> / 2 < rows.n) {
        multiply_panel<kCount, kVectors>(rows, rows.b + left * rows.k, left);
      } else {
        multiply_panel<kCount, kVectors / 2>(rows, rows.b + left * rows.k, left);
      }
    }
    rows.a += kCount * rows.a_row;
    rows.out += kCount * rows.out_row;
  }
  if constexpr (kCount > 1) {
    if (rows.m > 0) multiply_rows<kCount - 1>(rows);
  }
}

template <class T>
Tile<T> rows_of(Tile<T> tile, int64_t begin, int64_t end) {
  tile.a += begin * tile.a_row;
  tile.out += begin * tile.out_row;
  tile.m = std::min(end, tile.m) - begin;
  return tile;
}

template <class T>
Tile<T> columns_of(Tile<T> tile, int64_t begin, int64_t end) {
  tile.b += begin * tile.b_column;
  tile.out += begin;
  tile.n = std::min(end, tile.n) - begin;
  return tile;
}

template <class T>
Tile<T> terms_of(Tile<T> tile, int64_t begin, int64_t end) {
  tile.a += begin * tile.a_column;
  tile.b += begin * tile.b_row;
  tile.k = std::min(end, tile.k) - begin;
  tile.accumulate |= begin > 0;
  return tile;
}

template <class T>
void multiply_block(Tile<T> block, Scratch<T>& scratch) {
  pack_panels(block, scratch.panels.data());
  block.b = scratch.panels.data();
  // Gapless columns that lie close, and an odd number of cache lines apart, stay in the first
  // cache.
  const bool has_near_columns = block.a_row == 1 && block.a_column < 2 * kBlockDepth &&
                                block.a_column % (2 * kLine<T>) == kLine<T>;
  if (block.a_column == 1 || has_near_columns) return multiply_rows<kRows>(block);
  for (int64_t top = 0; top < block.m; top += kBand) {
    Tile<T> band = rows_of(block, top, top + kBand);
    copy_block(band.a, band.a_row, band.a_column, band.m, band.k, scratch.band.data(), band.k);
    band.a = scratch.band.data();
    band.a_row = band.k;
    band.a_column = 1;
    multiply_rows<kRows>(band);
  }
}

/// The size of the fewest equal parts, each a multiple of `unit` and at most `most`.
int64_t even_part(int64_t size, int64_t unit, int64_t most) {
  const int64_t parts = (size + most - 1) / most;
  return (size + parts * unit - 1) / (parts * unit) * unit;
}

template <class T>
void multiply_alone(const Tile<T>& product) {
  thread_local const auto kScratch = std::make_unique_for_overwrite<Scratch<T>>();
  const int64_t depth = even_part(product.k, kLanes<T>, kBlockDepth);
  const int64_t width = even_part(product.n, kPanel<T>, kBlockColumns);
  for (int64_t left = 0; left < product.n; left += width) {
    const Tile<T> strip = columns_of(product, left, left + width);
    for (int64_t start = 0; start < product.k; start += depth) {
      multiply_block(terms_of(strip, start, start + depth), *kScratch);
    }
  }
}

template <class T>
void multiply_shared(const Tile<T>& product) {
  // Threads that share out one operand each read all of the other, which should be the smaller.
  const bool by_rows = product.m >= product.n;
  const auto [size, other] =
      by_rows ? std::pair(product.m, product.n) : std::pair(product.n, product.m);
  const int64_t unit = by_rows ? 2 : kPanel<T>;
  parallel_for(
      (size + unit - 1) / unit, grain_for(kGrain, unit * other * product.k),
      [&](int64_t begin, int64_t end) {
        multiply_alone((by_rows ? rows_of<T> : columns_of<T>)(product, begin * unit, end * unit));
      });
}

void multiply_floats(const Tile<float>& product) { multiply_shared(product); }
void multiply_doubles(const Tile<double>& product) { multiply_shared(product); }

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);

void multiply_blocked(const Tile<float>& product) {
  HWY_DYNAMIC_DISPATCH(multiply_floats)(product);
}

void multiply_blocked(const Tile<double>& product) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(product);
}

}  // namespace umiak::cpu
#endif
