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
constexpr int64_t kPanel = kVectors * kLanes<float>;

// These were timed with AVX2, on the dense and routing workloads of scripts/benchmark.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockColumns = 256;
/// The rows of `a` that are copied together where its rows have gaps.
constexpr int64_t kBand = 8 * kRows;
/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 18;

struct alignas(kAlignment) Scratch {
  std::array<float, kBlockDepth * kBlockColumns> panels;
  std::array<float, kBlockDepth * kBand> band;
};

/// Copies [count, length] elements into gapless rows that start `pitch` apart.
void copy_block(const float* from, int64_t row, int64_t column, int64_t count, int64_t length,
                float* to, int64_t pitch) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(float));
  const auto bytes = [](const float* at) {
    return reinterpret_cast<std::byte*>(const_cast<float*>(at));
  };
  mover_for(DType::Float32, DType::Float32)(
      {{{bytes(to), bytes(from)}, {1, column}, length}, {pitch * kSize, row * kSize}, count});
}

void pack_panels(const Tile<float> block, float* panels) {
  // Gapless rows are read a few at a time from end to end, which the prefetcher can follow.
  constexpr int64_t kSwept = 4;
  const int64_t whole = block.b_column == 1 ? block.n / kPanel * kPanel : 0;
  for (int64_t top = 0; top < block.k; top += kSwept) {
    for (int64_t left = 0; left < whole; left += kPanel) {
      for (int64_t row = top; row < std::min(top + kSwept, block.k); ++row) {
        for_vectors<float>(kPanel, [&](auto at) HWY_ATTR {
          at.store(at.load(block.b + row * block.b_row + left),
                   panels + left * block.k + row * kPanel);
        });
      }
    }
  }
  for (int64_t left = whole; left < block.n; left += kPanel) {
    const int64_t width = std::min(kPanel, block.n - left);
    float* panel = panels + left * block.k;
    if (width < kPanel) std::fill_n(panel, kPanel * block.k, 0);
    copy_block(block.b + left * block.b_column, block.b_row, block.b_column, block.k, width, panel,
               kPanel);
  }
}

template <int64_t kCount>
HWY_INLINE void multiply_panel(const Tile<float>& rows, const float* panel, int64_t left) {
  std::array<Vector<float>, kCount * kVectors> sums;
  sums.fill(splat(0.F));
  for (int64_t i = 0; i < kCount; ++i) {
    __builtin_prefetch(rows.out + i * rows.out_row + left + kPanel - 1, 1);
  }
  const int64_t a_row = rows.a_row;
#pragma GCC unroll 4
  for (const float *a = rows.a, *end = a + rows.k; a < end; ++a, panel += kPanel) {
#pragma GCC unroll 32
    for (int64_t s = 0; s < kCount * kVectors; ++s) {
      const Vector<float> b = hn::Load(Tag<float>(), panel + s % kVectors * kLanes<float>);
      sums.data()[s] = hn::MulAdd(splat(a[s / kVectors * a_row]), b, sums.data()[s]);
    }
  }
  const bool is_whole = left + kPanel <= rows.n;
#pragma GCC unroll 32
  for (int64_t s = 0; s < kCount * kVectors; ++s) {
    float* out = rows.out + s / kVectors * rows.out_row;
    const auto finish = [&](auto at) HWY_ATTR {
      at.store(rows.accumulate ? sums.data()[s] + at.load(out) : sums.data()[s], out);
    };
    const int64_t column = left + s % kVectors * kLanes<float>;
    if (is_whole) {
      finish(WholeVector<float>{column});
    } else if (column < rows.n) {
      finish(PartVector<float>{column, std::min(rows.n - column, kLanes<float>)});
    }
  }
}

/// Asks for columns [begin, end) of the `count` rows of `a` that follow the first `count`.
HWY_INLINE void prefetch_rows(const Tile<float>& rows, int64_t count, int64_t begin, int64_t end) {
  constexpr auto kLine = static_cast<int64_t>(kAlignment / sizeof(float));
  for (int64_t i = count; i < 2 * count; ++i) {
    for (int64_t at = begin; at < std::min(end, rows.k); at += kLine) {
      __builtin_prefetch(rows.a + i * rows.a_row + at, 0, 2);
    }
  }
}

/// Takes gapless rows of `a` by `kCount`, and the rest together. `b` is packed.
template <int64_t kCount>
HWY_NOINLINE HWY_FLATTEN void multiply_rows(Tile<float> rows) {
  for (; rows.m >= kCount; rows.m -= kCount) {
    for (int64_t left = 0; left < rows.n; left += kPanel) {
      prefetch_rows(rows, kCount, 2 * left, 2 * (left + kPanel));
      multiply_panel<kCount>(rows, rows.b + left * rows.k, left);
    }
    rows.a += kCount * rows.a_row;
    rows.out += kCount * rows.out_row;
  }
  if constexpr (kCount > 1) {
    if (rows.m > 0) multiply_rows<kCount - 1>(rows);
  }
}

Tile<float> rows_of(Tile<float> tile, int64_t begin, int64_t end) {
  tile.a += begin * tile.a_row;
  tile.out += begin * tile.out_row;
  tile.m = std::min(end, tile.m) - begin;
  return tile;
}

Tile<float> columns_of(Tile<float> tile, int64_t begin, int64_t end) {
  tile.b += begin * tile.b_column;
  tile.out += begin;
  tile.n = std::min(end, tile.n) - begin;
  return tile;
}

Tile<float> terms_of(Tile<float> tile, int64_t begin, int64_t end) {
  tile.a += begin * tile.a_column;
  tile.b += begin * tile.b_row;
  tile.k = std::min(end, tile.k) - begin;
  tile.accumulate |= begin > 0;
  return tile;
}

void multiply_block(Tile<float> block, Scratch& scratch) {
  pack_panels(block, scratch.panels.data());
  block.b = scratch.panels.data();
  if (block.a_column == 1) return multiply_rows<kRows>(block);
  for (int64_t top = 0; top < block.m; top += kBand) {
    Tile<float> band = rows_of(block, top, top + kBand);
    copy_block(band.a, band.a_row, band.a_column, band.m, band.k, scratch.band.data(), band.k);
    band.a = scratch.band.data();
    band.a_row = band.k;
    multiply_rows<kRows>(band);
  }
}

/// The size of the fewest equal parts, each a multiple of `unit` and at most `most`.
int64_t even_part(int64_t size, int64_t unit, int64_t most) {
  const int64_t parts = (size + most - 1) / most;
  return (size + parts * unit - 1) / (parts * unit) * unit;
}

void multiply_alone(const Tile<float>& product) {
  thread_local const auto kScratch = std::make_unique_for_overwrite<Scratch>();
  const int64_t depth = even_part(product.k, kLanes<float>, kBlockDepth);
  const int64_t width = even_part(product.n, kPanel, kBlockColumns);
  for (int64_t left = 0; left < product.n; left += width) {
    const Tile<float> strip = columns_of(product, left, left + width);
    for (int64_t start = 0; start < product.k; start += depth) {
      multiply_block(terms_of(strip, start, start + depth), *kScratch);
    }
  }
}

void multiply_shared(const Tile<float>& product) {
  // Threads that share out one operand each read all of the other, which should be the smaller.
  const bool by_rows = product.m >= product.n;
  const auto [size, other] =
      by_rows ? std::pair(product.m, product.n) : std::pair(product.n, product.m);
  const int64_t unit = by_rows ? 2 : kPanel;
  parallel_for(
      (size + unit - 1) / unit, grain_for(kGrain, unit * other * product.k),
      [&](int64_t begin, int64_t end) {
        multiply_alone((by_rows ? rows_of : columns_of)(product, begin * unit, end * unit));
      });
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(multiply_shared);

void multiply_blocked(const Tile<float>& product) {
  HWY_DYNAMIC_DISPATCH(multiply_shared)(product);
}

}  // namespace umiak::cpu
#endif
