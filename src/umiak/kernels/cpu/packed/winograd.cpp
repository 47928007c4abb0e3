// Winograd's F(2, 3), as Lavin and Gray (2016) apply it to images. A tile of 4 by 4 pixels and the
// filter are each taken to 16 points, multiplied there, and taken back to 2 by 2 results.

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/winograd.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPoints = 16;
/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 18;

using Four = std::array<Vector<float>, 4>;
/// A pixel that lies outside its image is null.
template <size_t kSide>
using Pixels = std::array<std::array<float*, kSide>, kSide>;

template <size_t kSide>
HWY_INLINE Pixels<kSide> pixels_at(const Array& x, int64_t image, int64_t top, int64_t left) {
  Pixels<kSide> pixels;
  for (int64_t y = top; auto& row : pixels) {
    for (int64_t column = left; float*& pixel : row) {
      const bool is_inside = y >= 0 && y < x.shape(1) && column >= 0 && column < x.shape(2);
      pixel = is_inside
                  ? x.data<float>() + ((image * x.shape(1) + y) * x.shape(2) + column) * x.shape(3)
                  : nullptr;
      ++column;
    }
    ++y;
  }
  return pixels;
}

HWY_INLINE Four to_points(const Four& x) {
  return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]};
}

HWY_INLINE std::array<Vector<float>, 2> from_points(const Four& p) {
  return {p[0] + p[1] + p[2], p[1] - p[2] - p[3]};
}

HWY_FLATTEN void spread_tile(const Pixels<4>& pixels, int64_t channels, float* points) {
  for_vectors<float>(channels, [&](auto at) HWY_ATTR {
    const auto row = [&](size_t y) HWY_ATTR {
      const auto load = [&](size_t column) HWY_ATTR {
        return pixels[y][column] != nullptr ? at.load(pixels[y][column]) : splat(0.F);
      };
      return to_points({load(0), load(1), load(2), load(3)});
    };
    const std::array<Four, 4> rows{row(0), row(1), row(2), row(3)};
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j) {
      const Four column = to_points({rows[0][j], rows[1][j], rows[2][j], rows[3][j]});
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        at.store(column[i], points + static_cast<int64_t>(4 * i + j) * channels);
      }
    }
  });
}

HWY_FLATTEN void gather_tile(const float* points, int64_t channels, const Pixels<2>& pixels) {
  for_vectors<float>(channels, [&](auto at) HWY_ATTR {
    const auto column = [&](int64_t j) HWY_ATTR {
      const auto load = [&](int64_t i)
                            HWY_ATTR { return at.load(points + (4 * i + j) * channels); };
      return from_points({load(0), load(1), load(2), load(3)});
    };
    const std::array columns{column(0), column(1), column(2), column(3)};
    for (size_t y = 0; y < 2; ++y) {
      const auto row = from_points({columns[0][y], columns[1][y], columns[2][y], columns[3][y]});
      for (size_t j = 0; j < 2; ++j) {
        if (pixels[y][j] != nullptr) at.store(row[j], pixels[y][j]);
      }
    }
  });
}

void convolve_tiles(const Array& x, const Sliding& window, const packed::Weights& weights,
                    const packed::Finish& finish, const Array* residual, const Array& out) {
  const int64_t down = (out.shape(1) + 1) / 2;
  const int64_t across = (out.shape(2) + 1) / 2;
  const int64_t area = weights.depth * weights.width;
  // Each pass over large weights serves more tiles.
  const int64_t block = area > 1 << 12 ? 48 : 24;
  const float* added = residual != nullptr ? residual->data<float>() : nullptr;
  const auto convolve_range = [&](int64_t begin, int64_t end) HWY_ATTR {
    // The odd cache line keeps a block's rows out of one set of the cache.
    const Array inputs({{block, kPoints * weights.depth + 16}}, Place{});
    const Array products({{block, kPoints * weights.width}}, Place{});
    for (int64_t first = begin; first < end; first += block) {
      const int64_t count = std::min(block, end - first);
      const auto for_tiles = [&](const auto& visit) HWY_ATTR {
        for (int64_t i = 0, line = first / across, column = first % across; i < count; ++line) {
          for (; column < across && i < count; ++column, ++i) {
            visit(i, line / down, line % down * 2, column * 2);
          }
          column = 0;
        }
      };
      for_tiles([&](int64_t i, int64_t image, int64_t top, int64_t left) HWY_ATTR {
        spread_tile(pixels_at<4>(x, image, top - window.before[0], left - window.before[1]),
                    weights.depth, inputs.data<float>() + i * inputs.shape(1));
      });
      packed::multiply(inputs, weights, {}, nullptr, products.slice(0, 0, count));
      for_tiles([&](int64_t i, int64_t image, int64_t top, int64_t left) HWY_ATTR {
        const Pixels<2> pixels = pixels_at<2>(out, image, top, left);
        gather_tile(products.data<float>() + i * products.shape(1), weights.width, pixels);
        for (const auto& [start, second] : pixels) {
          if (start == nullptr) continue;
          finish_run(finish, added, out.data<float>(), start - out.data<float>(),
                     weights.width * (second != nullptr ? 2 : 1));
        }
      });
    }
  };
  parallel_for(out.shape(0) * down * across, grain_for(kGrain, kPoints * area), convolve_range);
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(convolve_tiles);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

Weights pack_winograd(const Array& filters, const Array& bias) {
  constexpr std::array<std::array<double, 3>, 4> kToPoints{
      {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
  const int64_t area = filters.shape(2) * filters.shape(3);
  const Array matrices({{16, filters.shape(2), filters.shape(3)}}, Place{});
  float* to = matrices.data<float>();
  for (const auto& down : kToPoints) {
    for (const auto& across : kToPoints) {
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
  // Point (1, 1) goes once into each of the four results.
  const Array biases({{16 * bias.size()}}, Place{});
  std::fill_n(biases.data<float>(), biases.size(), 0);
  std::copy_n(bias.data<float>(), bias.size(), biases.data<float>() + 5 * bias.size());
  return pack(matrices, biases);
}

void convolve_winograd(const Array& x, const Sliding& window, const Weights& weights,
                       const Finish& finish, const Array* residual, const Array& out) {
  HWY_DYNAMIC_DISPATCH(convolve_tiles)(x, window, weights, finish, residual, out);
}

}  // namespace umiak::packed
#endif
