// Winograd's F(2, 3) and F(4, 3), as Lavin and Gray (2016) apply them to images. A tile of pixels
// and the filter are each taken to 16 or 36 points, multiplied there, and taken back to results.

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/winograd.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 18;

template <size_t kCount>
using Vectors = std::array<Vector<float>, kCount>;

// A kind of tile has its transforms along one axis: of inputs, of results, of a filter, and of a
// bias, which is the points that come back as all ones.

struct SmallTile {
  static constexpr size_t kResults = 2;
  static constexpr std::array<std::array<double, 3>, 4> kFilter{
      {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
  static constexpr std::array<double, 4> kBias{0, 1, 0, 0};

  HWY_INLINE static Vectors<4> to_points(const Vectors<4>& x) {
    return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]};
  }

  HWY_INLINE static Vectors<2> from_points(const Vectors<4>& p) {
    return {p[0] + p[1] + p[2], p[1] - p[2] - p[3]};
  }
};

/// Its points are 0, a, -a, b, -b and infinity. These round much less than the usual 1 and 2.
struct LargeTile {
  static constexpr size_t kResults = 4;
  static constexpr double kA = 0.625;
  static constexpr double kB = 1.5;
  static constexpr double kAA = kA * kA;
  static constexpr double kBB = kB * kB;
  static constexpr double kAtA = 1 / (2 * kAA * (kAA - kBB));
  static constexpr double kAtB = 1 / (2 * kBB * (kBB - kAA));
  static constexpr std::array<std::array<double, 3>, 6> kFilter{{{1 / (kAA * kBB), 0, 0},
                                                                 {kAtA, kA * kAtA, kAA * kAtA},
                                                                 {kAtA, -kA * kAtA, kAA * kAtA},
                                                                 {kAtB, kB * kAtB, kBB * kAtB},
                                                                 {kAtB, -kB * kAtB, kBB * kAtB},
                                                                 {0, 0, 1}}};
  static constexpr std::array<double, 6> kBias{
      1 - 1 / kBB, 0, 0, (1 + kB) / (2 * kBB), (1 - kB) / (2 * kBB), 1 - kBB};

  /// `x + factor * y`.
  HWY_INLINE static Vector<float> plus(Vector<float> x, double factor, Vector<float> y) {
    return hn::MulAdd(splat(static_cast<float>(factor)), y, x);
  }

  HWY_INLINE static Vectors<6> to_points(const Vectors<6>& x) {
    const Vectors<2> a{plus(x[4], -kBB, x[2]), plus(x[3], -kBB, x[1])};
    const Vectors<2> b{plus(x[4], -kAA, x[2]), plus(x[3], -kAA, x[1])};
    return {plus(a[0], -kAA, plus(x[2], -kBB, x[0])),
            plus(a[0], kA, a[1]),
            plus(a[0], -kA, a[1]),
            plus(b[0], kB, b[1]),
            plus(b[0], -kB, b[1]),
            plus(plus(x[5], -kBB, x[3]), -kAA, a[1])};
  }

  HWY_INLINE static Vectors<4> from_points(const Vectors<6>& p) {
    const Vectors<2> sums{p[1] + p[2], p[3] + p[4]};
    const Vectors<2> gaps{p[1] - p[2], p[3] - p[4]};
    return {p[0] + sums[0] + sums[1], plus(gaps[0] * splat<float>(kA), kB, gaps[1]),
            plus(sums[0] * splat<float>(kAA), kBB, sums[1]),
            plus(plus(p[5], kA * kAA, gaps[0]), kB * kBB, gaps[1])};
  }
};

template <class Tile>
constexpr size_t kSide = Tile::kResults + 2;
template <class Tile>
constexpr int64_t kPoints = kSide<Tile> * kSide<Tile>;

/// A square of an image's pixels. Of its rows and columns, those in the intervals exist.
template <class T>
struct Square {
  T* data;
  /// From `data` to where its first pixel would be.
  int64_t offset;
  int64_t pitch;
  int64_t channels;
  Interval rows;
  Interval columns;

  Square(const Array& x, int64_t image, int64_t top, int64_t left, int64_t side)
      : data(x.data<T>()),
        offset(((image * x.shape(1) + top) * x.shape(2) + left) * x.shape(3)),
        pitch(x.shape(2) * x.shape(3)),
        channels(x.shape(3)),
        rows{std::max<int64_t>(-top, 0), std::min(side, x.shape(1) - top)},
        columns{std::max<int64_t>(-left, 0), std::min(side, x.shape(2) - left)} {}

  bool is_whole(int64_t side) const {
    return rows.end - rows.begin == side && columns.end - columns.begin == side;
  }
  bool has(int64_t y, int64_t x) const {
    return y >= rows.begin && y < rows.end && x >= columns.begin && x < columns.end;
  }
  T* at(int64_t y, int64_t x) const { return data + (offset + y * pitch + x * channels); }
};

/// Takes `load(row, column)` through a transform of `kFrom` vectors along both axes.
template <size_t kFrom, size_t kTo, class Transform, class Load, class Store>
HWY_INLINE void transform_square(const Transform& transform, const Load& load, const Store& store) {
  std::array<Vectors<kTo>, kFrom> rows;
  Vectors<kFrom> line;
#pragma GCC unroll 6
  for (size_t i = 0; i < kFrom; ++i) {
#pragma GCC unroll 6
    for (size_t j = 0; j < kFrom; ++j)
      line[j] = load(static_cast<int64_t>(i), static_cast<int64_t>(j));
    rows[i] = transform(line);
  }
#pragma GCC unroll 6
  for (size_t j = 0; j < kTo; ++j) {
#pragma GCC unroll 6
    for (size_t i = 0; i < kFrom; ++i) line[i] = rows[i][j];
    const Vectors<kTo> column = transform(line);
#pragma GCC unroll 6
    for (size_t i = 0; i < kTo; ++i)
      store(column[i], static_cast<int64_t>(i), static_cast<int64_t>(j));
  }
}

template <class Tile, bool kIsWhole, class T>
HWY_NOINLINE HWY_FLATTEN void spread_tile(const Square<T> pixels, float* points) {
  for_vectors<float>(pixels.channels, [&](auto at) HWY_ATTR {
    transform_square<kSide<Tile>, kSide<Tile>>(
        Tile::to_points,
        [&](int64_t y, int64_t x) HWY_ATTR {
          if (!kIsWhole && !pixels.has(y, x)) return splat(0.F);
          // The next tile's. The processor does not foresee these strides.
          if (x >= 2) __builtin_prefetch(pixels.at(y, x + Tile::kResults) + at.offset);
          return load_floats(at, pixels.at(y, x));
        },
        [&](Vector<float> point, int64_t i, int64_t j) HWY_ATTR {
          at.store(point, points + (i * int64_t{kSide<Tile>} + j) * pixels.channels);
        });
  });
}

/// Writes those of a tile's results that exist, in rows that are `pitch` apart.
template <class Tile>
HWY_NOINLINE HWY_FLATTEN void gather_tile(const float* points, const Square<float> pixels,
                                          float* to, int64_t pitch) {
  for_vectors<float>(pixels.channels, [&](auto at) HWY_ATTR {
    transform_square<kSide<Tile>, Tile::kResults>(
        Tile::from_points,
        [&](int64_t i, int64_t j)
            HWY_ATTR { return at.load(points + (i * int64_t{kSide<Tile>} + j) * pixels.channels); },
        [&](Vector<float> result, int64_t y, int64_t x) HWY_ATTR {
          if (y < pixels.rows.end && x < pixels.columns.end)
            at.store(result, to + y * pitch + x * pixels.channels);
        });
  });
}

template <class Tile, class T>
void convolve_in(const Array& x, const Sliding& window, const packed::Weights& weights,
                 const Results& results) {
  constexpr int64_t kResults = Tile::kResults;
  const Array& out = results.out;
  const int64_t down = (out.shape(1) + kResults - 1) / kResults;
  const int64_t across = (out.shape(2) + kResults - 1) / kResults;
  const int64_t area = weights.depth * weights.width;
  // Each pass over the weights serves so many tiles.
  const int64_t block = 96 / kResults;
  const auto convolve_range = [&](int64_t begin, int64_t end) HWY_ATTR {
    // The odd cache line keeps a block's rows out of one set of the cache.
    const Array inputs({{block, kPoints<Tile> * weights.depth + 16}}, Place{});
    const Array products({{block, kPoints<Tile> * weights.width}}, Place{});
    for (int64_t first = begin; first < end; first += block) {
      const int64_t count = std::min(block, end - first);
      const auto for_tiles = [&](const auto& visit) HWY_ATTR {
        for (int64_t i = 0, line = first / across, column = first % across; i < count; ++line) {
          for (; column < across && i < count; ++column, ++i) {
            visit(i, line / down, line % down * kResults, column * kResults);
          }
          column = 0;
        }
      };
      for_tiles([&](int64_t i, int64_t image, int64_t top, int64_t left) HWY_ATTR {
        const Square<T> pixels(x, image, top - window.before[0], left - window.before[1],
                               kSide<Tile>);
        (pixels.is_whole(kSide<Tile>)
             ? spread_tile<Tile, true, T>
             : spread_tile<Tile, false, T>)(pixels, inputs.data<float>() + i * inputs.shape(1));
      });
      packed::multiply(inputs, weights, {}, nullptr, products.slice(0, 0, count));
      for_tiles([&](int64_t i, int64_t image, int64_t top, int64_t left) HWY_ATTR {
        const Square<float> pixels(out, image, top, left, kResults);
        const int64_t run = pixels.columns.end * weights.width;
        const int64_t pitch = results.finish.quantizer ? run : pixels.pitch;
        float* sums = results.room(pixels.offset, kResults * run);
        gather_tile<Tile>(products.data<float>() + i * products.shape(1), pixels, sums, pitch);
        for (int64_t y = 0; y < pixels.rows.end; ++y)
          results.complete(sums + y * pitch, pixels.offset + y * pixels.pitch, run);
      });
    }
  };
  parallel_for(out.shape(0) * down * across, grain_for(kGrain, kPoints<Tile> * area),
               convolve_range);
}

void convolve_tiles(const Array& x, const Sliding& window, const packed::Weights& weights,
                    const packed::Finish& finish, const Array* residual, const Array& out) {
  with_element_of(x, [&]<class T>(T) HWY_ATTR {
    (weights.groups == kPoints<LargeTile>
         ? convolve_in<LargeTile, T>
         : convolve_in<SmallTile, T>)(x, window, weights, {finish, residual, out});
  });
}

template <class Tile>
packed::Weights pack_for(const Array& filters, const Array& bias) {
  const int64_t area = filters.shape(2) * filters.shape(3);
  const Array matrices({{kPoints<Tile>, filters.shape(2), filters.shape(3)}}, Place{});
  float* to = matrices.data<float>();
  for (const auto& down : Tile::kFilter) {
    for (const auto& across : Tile::kFilter) {
      for (int64_t i = 0; i < area; ++i) {
        double sum = 0;
        for (int64_t tap = 0; tap < 9; ++tap) {
          sum +=
              down.data()[tap / 3] * across.data()[tap % 3] * filters.data<float>()[tap * area + i];
        }
        *to++ = static_cast<float>(sum);
      }
    }
  }
  const Array biases({{kPoints<Tile> * bias.size()}}, Place{});
  to = biases.data<float>();
  for (const double down : Tile::kBias) {
    for (const double across : Tile::kBias) {
      for (int64_t i = 0; i < bias.size(); ++i)
        *to++ = static_cast<float>(down * across * bias.data<float>()[i]);
    }
  }
  return packed::pack(matrices, biases);
}

/// Large tiles need more than twice the weights. Layers with many channels also have small images.
packed::Weights pack_tiles(const Array& filters, const Array& bias) {
  const bool is_narrow = filters.shape(2) * filters.shape(3) <= 128 * 128;
  return (is_narrow ? pack_for<LargeTile> : pack_for<SmallTile>)(filters, bias);
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(convolve_tiles);
HWY_EXPORT(pack_tiles);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

Weights pack_winograd(const Array& filters, const Array& bias) {
  return HWY_DYNAMIC_DISPATCH(pack_tiles)(filters, bias);
}

void convolve_winograd(const Array& x, const Sliding& window, const Weights& weights,
                       const Finish& finish, const Array* residual, const Array& out) {
  HWY_DYNAMIC_DISPATCH(convolve_tiles)(x, window, weights, finish, residual, out);
}

}  // namespace umiak::packed
#endif
