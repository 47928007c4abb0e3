// Products with packed weights. A convolution is one, over patches that are copied a few at a time.

#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/product.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

using packed::Finish;
using packed::Weights;

constexpr int64_t kWidth = kLanes<float>;
constexpr bool kHas32Registers = HWY_TARGET <= HWY_AVX3;
constexpr int64_t kWidestPanel = kHas32Registers ? 4 : 3;
/// The rows whose sums fill the registers, beside a panel of so many vectors.
constexpr int64_t tile_rows(int64_t vectors) {
  return vectors == 1 ? 8 : kHas32Registers ? (vectors == 4 ? 6 : 8) : 12 / vectors;
}

// These were timed on the PaddleOCR models, with benchmarks/inference.
/// A block's rows are a multiple of every tile's, and its inputs and results about so many floats.
constexpr int64_t kBlockUnit = 24;
constexpr int64_t kBlockFloats = 1 << 13;
/// Multiplications for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 17;
/// With fewer rows than this, threads share out the panels.
constexpr int64_t kFewRows = 2 * kBlockUnit;

int64_t vectors_for(int64_t floats) { return (floats + kWidth - 1) / kWidth; }

/// The vectors of the next panel. A lone vector would load a number for every product.
int64_t panel_vectors(int64_t left) {
  return left == kWidestPanel + 1 ? kWidestPanel - 1 : std::min(left, kWidestPanel);
}

/// Calls `visit(first, vectors)` for each panel.
template <class Visit>
HWY_INLINE void for_panels(int64_t width, const Visit& visit) {
  const int64_t total = vectors_for(width);
  for (int64_t first = 0; first < total; first += panel_vectors(total - first)) {
    visit(first, panel_vectors(total - first));
  }
}

float* panel_at(const Weights& weights, int64_t group, int64_t first) {
  return weights.panels.data<float>() +
         (group * vectors_for(weights.width) + first) * (weights.depth + 1) * kWidth;
}

Weights pack(const Array& matrices, const Array& bias) {
  Weights weights{{}, matrices.shape(0), matrices.shape(1), matrices.shape(2)};
  const int64_t width = weights.width;
  const int64_t floats = weights.groups * (weights.depth + 1) * vectors_for(width) * kWidth;
  // A tiny array lies inside its Storage, where it is not aligned for whole vectors.
  weights.panels = Array({{std::max(floats, int64_t{kAlignment})}}, Place{});
  std::fill_n(weights.panels.data<float>(), weights.panels.size(), 0);
  for (int64_t group = 0; group < weights.groups; ++group) {
    for_panels(width, [&](int64_t first, int64_t vectors) HWY_ATTR {
      const int64_t count = std::min(vectors * kWidth, width - first * kWidth);
      for (int64_t row = 0; row <= weights.depth; ++row) {
        const float* from =
            row == 0 ? bias.data<float>() + group * width
                     : matrices.data<float>() + (group * weights.depth + row - 1) * width;
        std::copy_n(from + first * kWidth, count,
                    panel_at(weights, group, first) + row * vectors * kWidth);
      }
    });
  }
  return weights;
}

/// Rows of floats, `stride` apart.
struct Rows {
  float* data;
  int64_t stride;

  Rows from(int64_t row) const { return {data + row * stride, stride}; }
};

template <int64_t kRows, int64_t kVectors>
HWY_INLINE void multiply_tile(Rows x, const float* panel, int64_t depth, Rows out,
                              int64_t columns) {
  const Tag<float> d;
  std::array<Vector<float>, kRows * kVectors> sums;
#pragma GCC unroll 32
  for (int64_t s = 0; s < kRows * kVectors; ++s) {
    sums.data()[s] = hn::Load(d, panel + s % kVectors * kWidth);
  }
#pragma GCC unroll 2
  for (int64_t step = 0; step < depth; ++step) {
    panel += kVectors * kWidth;
#pragma GCC unroll 32
    for (int64_t s = 0; s < kRows * kVectors; ++s) {
      sums.data()[s] = hn::MulAdd(splat(x.data[s / kVectors * x.stride + step]),
                                  hn::Load(d, panel + s % kVectors * kWidth), sums.data()[s]);
    }
  }
#pragma GCC unroll 32
  for (int64_t s = 0; s < kRows * kVectors; ++s) {
    const int64_t column = s % kVectors * kWidth;
    float* row = out.from(s / kVectors).data;
    if (s % kVectors < kVectors - 1 || columns >= kVectors * kWidth) {
      hn::StoreU(sums.data()[s], d, row + column);
    } else {
      PartVector<float>{column, columns - column}.store(sums.data()[s], row);
    }
  }
}

template <int64_t kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(Rows x, int64_t count, const float* panel,
                                             int64_t depth, Rows out, int64_t columns) {
  constexpr int64_t kRows = tile_rows(kVectors);
  int64_t row = 0;
  // A last tile steps back over rows that are done, where that is quicker than single rows.
  for (; count >= kRows && row + 1 < count; row += kRows) {
    row = std::min(row, count - kRows);
    multiply_tile<kRows, kVectors>(x.from(row), panel, depth, out.from(row), columns);
  }
  for (; row < count; ++row) {
    multiply_tile<1, kVectors>(x.from(row), panel, depth, out.from(row), columns);
  }
}

/// Of one group, the panels that begin among `vectors`. `out` starts at the group's first column.
void multiply_block(Rows x, int64_t count, const Weights& weights, int64_t group, Interval vectors,
                    Rows out) {
  constexpr std::array kByVectors{multiply_panel<1>, multiply_panel<2>, multiply_panel<3>,
                                  multiply_panel<kWidestPanel>};
  for_panels(weights.width, [&](int64_t first, int64_t size) HWY_ATTR {
    if (first < vectors.begin || first >= vectors.end) return;
    kByVectors.data()[size - 1](x, count, panel_at(weights, group, first), weights.depth,
                                {out.data + first * kWidth, out.stride},
                                weights.width - first * kWidth);
  });
}

/// Each pass over large weights serves more rows.
int64_t block_rows(const Weights& weights) {
  const int64_t units = kBlockFloats / kBlockUnit / (weights.depth + weights.width);
  return kBlockUnit * std::max<int64_t>(units, weights.depth * weights.width > 1 << 16 ? 4 : 1);
}

/// This thread's room for one block, with a vector to spare.
float* scratch(int64_t floats) {
  thread_local std::vector<float> room;
  room.resize(std::max(room.size(), static_cast<size_t>(floats + kWidth)));
  return room.data();
}

/// `inputs(first, count, group)` gives a block of the rows that are multiplied.
void multiply_all(FunctionRef<Rows(int64_t, int64_t, int64_t)> inputs, const Weights& weights,
                  const Finish& finish, const Array* residual, const Array& out) {
  const int64_t columns = weights.groups * weights.width;
  const int64_t rows = out.size() / columns;
  const int64_t block = block_rows(weights);
  const float* added = residual != nullptr ? residual->data<float>() : nullptr;
  const auto compute = [&](int64_t first, int64_t count, Interval vectors) HWY_ATTR {
    for (int64_t group = 0; group < weights.groups; ++group) {
      multiply_block(inputs(first, count, group), count, weights, group, vectors,
                     {out.data<float>() + first * columns + group * weights.width, columns});
    }
  };
  if (rows < kFewRows) {
    const int64_t cost = std::max(rows, kWidth) * weights.groups * weights.depth * kWidth;
    parallel_for(vectors_for(weights.width), grain_for(kGrain, cost),
                 [&](int64_t begin, int64_t end) HWY_ATTR { compute(0, rows, {begin, end}); });
    return finish_run(finish, added, out.data<float>(), 0, out.size());
  }
  parallel_for(rows, grain_for(kGrain, (weights.depth + kWidth) * columns),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t first = begin, count = 0; first < end; first += count) {
                   count = end - first < block + kBlockUnit ? end - first : block;
                   compute(first, count, {0, weights.width});
                   finish_run(finish, added, out.data<float>(), first * columns, count * columns);
                 }
               });
}

void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out) {
  const auto in_place = [&](int64_t first, int64_t /*count*/, int64_t group) {
    return Rows{x.data<float>() + group * weights.depth, x.shape().back()}.from(first);
  };
  multiply_all(in_place, weights, finish, residual, out);
}

/// May write up to a vector too much, and reads as far if that lies before `limit`.
HWY_INLINE void copy_run(const float* from, const float* limit, int64_t count, float* to) {
  if (limit - from < count + kWidth) return static_cast<void>(std::copy_n(from, count, to));
  for (int64_t i = 0; i < count; i += kWidth) {
    hn::StoreU(hn::LoadU(Tag<float>(), from + i), Tag<float>(), to + i);
  }
}

/// The patches of `count` of the result's pixels, in one group's `channels`.
HWY_FLATTEN void copy_patches(const Array& x, const Sliding window, const Shape result,
                              Interval channels, int64_t first, int64_t count, float* to) {
  const int64_t height = x.shape(1);
  const int64_t width = x.shape(2);
  const int64_t pitch = x.shape(3);
  const int64_t size = channels.length();
  const float* limit = x.data<float>() + x.size();
  const bool is_one_run = size == pitch && window.dilation[1] == 1;
  int64_t column = first % result[2];
  for (int64_t line = first / result[2]; count > 0; ++line, column = 0) {
    const float* image = x.data<float>() + line / result[1] * height * width * pitch;
    const int64_t top = line % result[1] * window.stride[0] - window.before[0];
    for (; column < result[2] && count > 0; ++column, --count) {
      const int64_t left = column * window.stride[1] - window.before[1];
      const bool is_whole = is_one_run && left >= 0 && left + window.size[1] <= width;
      const int64_t run = is_whole ? window.size[1] * size : size;
      for (int64_t i = 0; i < window.size[0]; ++i) {
        const int64_t y = top + i * window.dilation[0];
        for (int64_t j = 0; j < (is_whole ? 1 : window.size[1]); ++j, to += run) {
          const int64_t at = left + j * window.dilation[1];
          if (y >= 0 && y < height && at >= 0 && at < width) {
            copy_run(image + (y * width + at) * pitch + channels.begin, limit, run, to);
          } else {
            std::fill_n(to, run, 0);
          }
        }
      }
    }
  }
}

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out) {
  if (window.size == Dims{1, 1} && window.stride == Dims{1, 1} &&
      x.shape().slice(0, 3) == out.shape().slice(0, 3)) {
    return HWY_NAMESPACE::multiply(x, weights, finish, residual, out);
  }
  const int64_t channels = x.shape(3) / weights.groups;
  const auto patches = [&](int64_t first, int64_t count, int64_t group) HWY_ATTR {
    float* room = scratch(count * weights.depth);
    copy_patches(x, window, out.shape(), {group * channels, (group + 1) * channels}, first, count,
                 room);
    return Rows{room, weights.depth};
  };
  multiply_all(patches, weights, finish, residual, out);
}

void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out) {
  const int64_t width = x.shape(2);
  const int64_t tall = out.shape(1) / x.shape(1);
  const int64_t run = weights.width / tall;
  const int64_t block = block_rows(weights);
  const auto spread_lines = [&](int64_t begin, int64_t end) HWY_ATTR {
    float* room = scratch(block * weights.width);
    for (int64_t line = begin; line < end; ++line) {
      for (int64_t first = 0; first < width; first += block) {
        const int64_t count = std::min(block, width - first);
        multiply_block(Rows{x.data<float>(), weights.depth}.from(line * width + first), count,
                       weights, 0, {0, weights.width}, {room, weights.width});
        finish_run(finish, nullptr, room, 0, count * weights.width);
        for (int64_t i = 0; i < tall; ++i) {
          float* to = out.data<float>() + ((line * tall + i) * width + first) * run;
          for (int64_t j = 0; j < count; ++j) {
            const float* from = room + j * weights.width + i * run;
            // The next pixels write over what is too much.
            copy_run(from, from + (count - j) * run, run, to + j * run);
          }
        }
      }
    }
  };
  parallel_for(x.shape(0) * x.shape(1), grain_for(kGrain, width * weights.depth * weights.width),
               spread_lines);
}

void apply(const Finish& finish, const Array& out) {
  parallel_for(out.size(), kGrain / kWidth, [&](int64_t begin, int64_t end) HWY_ATTR {
    finish_run(finish, nullptr, out.data<float>(), begin, end - begin);
  });
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(pack);
HWY_EXPORT(multiply);
HWY_EXPORT(convolve);
HWY_EXPORT(spread);
HWY_EXPORT(apply);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

Weights pack(const Array& matrices, const Array& bias) {
  return HWY_DYNAMIC_DISPATCH(pack)(matrices, bias);
}

void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out) {
  HWY_DYNAMIC_DISPATCH(multiply)(x, weights, finish, residual, out);
}

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out) {
  HWY_DYNAMIC_DISPATCH(convolve)(x, window, weights, finish, residual, out);
}

void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out) {
  HWY_DYNAMIC_DISPATCH(spread)(x, weights, finish, out);
}

void apply(const Finish& finish, const Array& out) { HWY_DYNAMIC_DISPATCH(apply)(finish, out); }

}  // namespace umiak::packed
#endif
