// The packed kernels that keep channels apart, and so have a vector of them in each register.

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/channels.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Elements read for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;
/// An image up to this size is still in a cache, and prefetching it costs a tenth of the time.
constexpr int64_t kCachedBytes = 3 << 20;
/// The pixels whose sums are in registers together.
constexpr int64_t kTile = 8;

/// One row of a depthwise convolution's result, with those of the window's rows that meet the
/// image.
template <class T>
struct Line {
  const T* x;
  const float* bias;
  const float* weights;
  int64_t rows, fresh_rows, row_pitch, channels, width, count;
  /// The window along the line.
  int64_t taps, stride, dilation, before;
};

/// A tile from pixel `first` on. Each input is loaded once for all the windows that have it.
template <int64_t kTaps, int64_t kStride, bool kAtEdge, class T, class At>
HWY_INLINE void slide_tile(const Line<T>& line, int64_t first, At at, float* out) {
  const int64_t left = first * kStride - line.before;
  // The processor does not foresee these strides. Only the lowest rows are new to the cache.
  for (int64_t row = std::max<int64_t>(line.rows - line.fresh_rows, 0); row < line.rows; ++row) {
    const T* next = line.x + row * line.row_pitch + at.offset +
                    (left + (kTile - 1) * kStride + kTaps) * line.channels;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kTile * kStride; ++i) __builtin_prefetch(next + i * line.channels);
  }
  std::array<Vector<float>, kTile> sums;
  sums.fill(at.load(line.bias));
  for (int64_t row = 0; row < line.rows; ++row) {
    std::array<Vector<float>, kTaps> weights;
#pragma GCC unroll 8
    for (int64_t tap = 0; tap < kTaps; ++tap) {
      weights.data()[tap] = at.load(line.weights + (row * kTaps + tap) * line.channels);
    }
    int64_t offset = row * line.row_pitch + left * line.channels;
#pragma GCC unroll 32
    for (int64_t i = 0; i < (kTile - 1) * kStride + kTaps; ++i, offset += line.channels) {
      if (kAtEdge && static_cast<uint64_t>(left + i) >= static_cast<uint64_t>(line.width)) continue;
      const Vector<float> x = load_floats(at, line.x + offset);
#pragma GCC unroll 8
      for (int64_t pixel = 0; pixel < kTile; ++pixel) {
        const int64_t tap = i - pixel * kStride;
        if (tap < 0 || tap >= kTaps) continue;
        sums.data()[pixel] = hn::MulAdd(x, weights.data()[tap], sums.data()[pixel]);
      }
    }
  }
#pragma GCC unroll 8
  for (int64_t pixel = 0; pixel < kTile; ++pixel) {
    if (kAtEdge && first + pixel >= line.count) break;
    at.store(sums.data()[pixel], out + pixel * line.channels);
    if (line.fresh_rows > 0) __builtin_prefetch(out + (kTile + pixel) * line.channels + at.offset);
  }
}

/// `out` is for the pixels from `begin` on.
template <class T, int64_t kTaps, int64_t kStride>
HWY_FLATTEN void slide(const Line<T> line, int64_t begin, int64_t end, float* out) {
  for (int64_t first = begin; first < end; first += kTile, out += kTile * line.channels) {
    const int64_t left = first * kStride - line.before;
    const bool is_inside = left >= 0 && left + (kTile - 1) * kStride + kTaps <= line.width;
    for_vectors<float>(line.channels, [&]<class At>(At at) HWY_ATTR {
      if constexpr (std::same_as<At, WholeVector<float>>) {
        if (is_inside) return slide_tile<kTaps, kStride, false>(line, first, at, out);
      }
      slide_tile<kTaps, kStride, true>(line, first, at, out);
    });
  }
}

template <class T>
HWY_FLATTEN void slide_any(const Line<T> line, int64_t begin, int64_t end, float* out) {
  for (int64_t pixel = begin; pixel < end; ++pixel) {
    for_vectors<float>(line.channels, [&](auto at) HWY_ATTR {
      Vector<float> sum = at.load(line.bias);
      for (int64_t row = 0; row < line.rows; ++row) {
        for (int64_t tap = 0; tap < line.taps; ++tap) {
          const int64_t column = pixel * line.stride - line.before + tap * line.dilation;
          if (column < 0 || column >= line.width) continue;
          sum = hn::MulAdd(load_floats(at, line.x + row * line.row_pitch + column * line.channels),
                           at.load(line.weights + (row * line.taps + tap) * line.channels), sum);
        }
      }
      at.store(sum, out + (pixel - begin) * line.channels);
    });
  }
}

template <class T>
auto slider_for(const Sliding& window) {
  const int64_t taps = window.size[1];
  const int64_t stride = window.stride[1];
  if (window.dilation[1] > 1 || stride > 2 || (taps != 3 && taps != 5)) return slide_any<T>;
  if (taps == 3) return stride == 1 ? slide<T, 3, 1> : slide<T, 3, 2>;
  return stride == 1 ? slide<T, 5, 1> : slide<T, 5, 2>;
}

template <class T>
void slide_lines(const Array& x, const Sliding& window, const Array& weights,
                 const Results& results) {
  const Array& out = results.out;
  const int64_t channels = x.shape(3);
  const int64_t pitch = x.shape(2) * channels;
  const int64_t count = out.shape(2);
  const int64_t gap = window.dilation[0];
  // So many results are finished before they leave the first cache.
  const int64_t piece = kTile * std::max<int64_t>(256 / channels, 1);
  const bool prefetches = std::same_as<T, float> && x.byte_size() > kCachedBytes;
  const auto slider = slider_for<T>(window);
  const auto convolve_lines = [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t top = index % out.shape(1) * window.stride[0] - window.before[0];
      const auto rows_above = [&](int64_t y) {
        return std::clamp<int64_t>((y - top + gap - 1) / gap, 0, window.size[0]);
      };
      const int64_t skipped = rows_above(0);
      const Line<T> line{
          x.data<T>() + (index / out.shape(1) * x.shape(1) + top + skipped * gap) * pitch,
          weights.data<float>(),
          weights.data<float>() + (1 + skipped * window.size[1]) * channels,
          rows_above(x.shape(1)) - skipped,
          prefetches ? window.stride[0] : 0,
          gap * pitch,
          channels,
          x.shape(2),
          count,
          window.size[1],
          window.stride[1],
          window.dilation[1],
          window.before[1]};
      for (int64_t first = 0; first < count; first += piece) {
        const int64_t size = std::min(piece, count - first);
        const int64_t offset = (index * count + first) * channels;
        float* sums = results.room(offset, size * channels);
        slider(line, first, first + size, sums);
        results.complete(sums, offset, size * channels);
      }
    }
  };
  parallel_for(out.shape(0) * out.shape(1), grain_for(kGrain, count * weights.size()),
               convolve_lines);
}

void convolve_depthwise(const Array& x, const Sliding& window, const Array& weights,
                        const packed::Finish& finish, const Array* residual, const Array& out) {
  with_element_of(
      x, [&]<class T>(T) HWY_ATTR { slide_lines<T>(x, window, weights, {finish, residual, out}); });
}

void interleave(const Array& planes, const Array& out) {
  const int64_t area = out.shape(1) * out.shape(2);
  const Tag<float> d;
  for (int64_t image = 0; image < out.shape(0); ++image) {
    const float* from = planes.data<float>() + image * 3 * area;
    float* to = out.data<float>() + image * 3 * area;
    parallel_for(area, kGrain, [&](int64_t i, int64_t end) HWY_ATTR {
      for (; i + kLanes<float> <= end; i += kLanes<float>) {
        hn::StoreInterleaved3(hn::LoadU(d, from + i), hn::LoadU(d, from + area + i),
                              hn::LoadU(d, from + 2 * area + i), d, to + 3 * i);
      }
      for (i *= 3; i < 3 * end; ++i) to[i] = from[i % 3 * area + i / 3];
    });
  }
}

void max_pool(const Array& x, const Intervals& rows, const Intervals& columns, const Array& out) {
  const int64_t channels = x.shape(3);
  const int64_t pitch = x.shape(2) * channels;
  const auto pool_lines = [&](int64_t begin, int64_t end) HWY_ATTR {
    float* to = out.data<float>() + begin * out.shape(2) * channels;
    for (int64_t index = begin; index < end; ++index) {
      const float* image = x.data<float>() + index / out.shape(1) * x.shape(1) * pitch;
      const Interval band = rows.data()[index % out.shape(1)];
      for (const Interval span : columns) {
        const bool is_empty = band.length() == 0 || span.length() == 0;
        for_vectors<float>(channels, [&](auto at) HWY_ATTR {
          Vector<float> most =
              splat(is_empty ? std::numeric_limits<float>::lowest() : Largest::kIdentity<float>);
          for (int64_t y = band.begin; y < band.end; ++y) {
            for (int64_t column = span.begin; column < span.end; ++column) {
              most = Largest::vectors(most, at.load(image + y * pitch + column * channels));
            }
          }
          at.store(most, to);
        });
        to += channels;
      }
    }
  };
  parallel_for(out.shape(0) * out.shape(1), grain_for(kGrain, 2 * pitch), pool_lines);
}

void average(const Array& x, const Array& out) {
  // Stretches of pixels are summed apart, which keeps a long sum accurate and suits any threads.
  constexpr int64_t kStretch = 64;
  const int64_t channels = x.shape(3);
  const int64_t area = x.shape(1) * x.shape(2);
  const int64_t stretches = (area + kStretch - 1) / kStretch;
  const Array sums({{x.shape(0) * stretches, channels}}, Place{});
  const auto add_up = [channels](const float* from, int64_t count, float factor,
                                 float* to) HWY_ATTR {
    for_vectors<float>(channels, [&](auto at) HWY_ATTR {
      const auto pixel = [&](int64_t i) HWY_ATTR { return at.load(from + i * channels); };
      at.store(fold_vectors<Adding, float>(count, pixel) * splat(factor), to);
    });
  };
  parallel_for(sums.shape(0), grain_for(kGrain, kStretch * channels),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t i = begin; i < end; ++i) {
                   const int64_t first = i % stretches * kStretch;
                   add_up(x.data<float>() + (i / stretches * area + first) * channels,
                          std::min(kStretch, area - first), 1, sums.data<float>() + i * channels);
                 }
               });
  for (int64_t image = 0; image < x.shape(0); ++image) {
    add_up(sums.data<float>() + image * stretches * channels, stretches,
           1 / static_cast<float>(area), out.data<float>() + image * channels);
  }
}

void gate(const Array& x, const Array& gates, const Array& out) {
  const int64_t channels = x.shape(3);
  const int64_t pitch = x.shape(2) * channels;
  const auto gate_lines = [&](int64_t begin, int64_t end) HWY_ATTR {
    const float* from = x.data<float>();
    float* to = out.data<float>();
    for (int64_t index = begin; index < end; ++index) {
      const float* factors = gates.data<float>() + index / x.shape(1) * channels;
      for (int64_t pixel = index * pitch; pixel < (index + 1) * pitch; pixel += channels) {
        for_vectors<float>(channels, [&](auto at) HWY_ATTR {
          at.store(at.load(from + pixel) * at.load(factors), to + pixel);
        });
      }
    }
  };
  parallel_for(x.shape(0) * x.shape(1), grain_for(kGrain, pitch), gate_lines);
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(convolve_depthwise);
HWY_EXPORT(interleave);
HWY_EXPORT(max_pool);
HWY_EXPORT(average);
HWY_EXPORT(gate);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

void convolve_depthwise(const Array& x, const Sliding& window, const Array& weights,
                        const Finish& finish, const Array* residual, const Array& out) {
  HWY_DYNAMIC_DISPATCH(convolve_depthwise)(x, window, weights, finish, residual, out);
}

void interleave(const Array& planes, const Array& out) {
  HWY_DYNAMIC_DISPATCH(interleave)(planes, out);
}

void max_pool(const Array& x, const Intervals& rows, const Intervals& columns, const Array& out) {
  HWY_DYNAMIC_DISPATCH(max_pool)(x, rows, columns, out);
}

void average(const Array& x, const Array& out) { HWY_DYNAMIC_DISPATCH(average)(x, out); }

void gate(const Array& x, const Array& gates, const Array& out) {
  HWY_DYNAMIC_DISPATCH(gate)(x, gates, out);
}

}  // namespace umiak::packed
#endif
