#include "umiak/kernels/pooling.h"

#include <limits>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 14;

/// Finds the maxima of a whole row of windows together, so that the comparisons vectorise.
template <class T>
class RowOfWindows {
 public:
  explicit RowOfWindows(const Intervals& windows) : windows_(windows) {
    const int64_t widest = std::ranges::max(windows, {}, &Interval::length).length();
    for (int64_t step = 0; step < widest; ++step) {
      // A narrower window sees its last element again, which changes nothing.
      for (const Interval& window : windows) {
        const int64_t column = std::min(window.begin + step, window.end - 1);
        columns_.push_back(static_cast<int32_t>(std::max<int64_t>(column, 0)));
      }
    }
  }

  /// The windows cover `planes` and `rows` of a channel in which a plane has `height` rows.
  void pool(const T* channel, Interval planes, Interval rows, int64_t height, int64_t width,
            T* best, int32_t* where) const {
    const size_t count = windows_.size();
    const bool is_empty = planes.length() == 0 || rows.length() == 0 || columns_.empty();
    if (!is_empty) {
      const auto first = static_cast<int32_t>((planes.begin * height + rows.begin) * width);
      for (size_t i = 0; i < count; ++i) best[i] = channel[where[i] = first + columns_[i]];
    }
    for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const auto start = static_cast<int32_t>((plane * height + row) * width);
        const bool is_first = plane == planes.begin && row == rows.begin;
        for (size_t at = is_first ? count : 0; at < columns_.size(); at += count) {
          compare(channel, start, &columns_[at], count, best, where);
        }
      }
    }
    for (size_t i = 0; i < count; ++i) {
      if (!is_empty && windows_[i].length() > 0) continue;
      best[i] = std::numeric_limits<float>::lowest();
      where[i] = -1;
    }
  }

 private:
  static void compare(const T* __restrict channel, int32_t start, const int32_t* __restrict columns,
                      size_t count, T* __restrict best, int32_t* __restrict where) {
    for (size_t i = 0; i < count; ++i) {
      const int32_t position = start + columns[i];
      const T value = channel[position];
      const T held = best[i];
      const bool wins = !(value <= held) & (held == held);  // NOLINT(misc-redundant-expression)
      where[i] += (position - where[i]) & -static_cast<int32_t>(wins);
      best[i] = wins ? value : held;
    }
  }

  const Intervals& windows_;
  /// For each step into the windows, the column that each of them is at.
  std::vector<int32_t> columns_;
};

template <class T>
void max_pool_as(const Array& x, std::span<const Intervals> axes, const Array& out,
                 const Array& positions) {
  const Intervals whole{{0, 1}};
  const Intervals& planes = axes.size() > 2 ? axes[0] : whole;
  const Intervals& rows = axes.size() > 1 ? axes[axes.size() - 2] : whole;
  const RowOfWindows<T> windows(axes.back());
  const int64_t height = axes.size() > 1 ? x.shape(x.rank() - 2) : 1;
  const int64_t channels = x.shape(0) * x.shape(1);
  const int64_t area = x.size() / channels;
  parallel_for(channels, grain_for(kGrain, area), [&](int64_t begin, int64_t end) {
    int64_t at = begin * (out.size() / channels);
    for (int64_t channel = begin; channel < end; ++channel) {
      for (const Interval& plane : planes) {
        for (const Interval& row : rows) {
          windows.pool(x.data<T>() + channel * area, plane, row, height, x.shape().back(),
                       out.data<T>() + at, positions.data<int32_t>() + at);
          at += out.shape().back();
        }
      }
    }
  });
}

void max_pool(const Array& x, std::span<const Intervals> axes, const Array& out,
              const Array& positions) {
  if (out.size() == 0) return;
  const auto pool = x.dtype() == DType::Float32 ? max_pool_as<float> : max_pool_as<double>;
  pool(copies().contiguous(x), axes, out, positions);
}

/// Each position of the axis is one element.
template <class T>
void filter_line(const T* line, const Filter& filter, T* out) {
  for (int64_t i = 0; i < filter.size(); ++i) {
    T sum = 0;
    for (const Tap& tap : filter.row(i)) sum += static_cast<T>(tap.weight) * line[tap.position];
    out[i] = sum;
  }
}

/// Each position of the axis is a row of `width` elements.
template <class T>
void filter_rows(const T* rows, int64_t width, const Filter& filter, T* __restrict out) {
  for (int64_t i = 0; i < filter.size(); ++i, out += width) {
    std::fill_n(out, width, 0);
    for (const Tap& tap : filter.row(i)) {
      const auto weight = static_cast<T>(tap.weight);
      for (int64_t j = 0; j < width; ++j) out[j] += weight * rows[tap.position * width + j];
    }
  }
}

template <class T>
void resample_as(const Array& x, int axis, const Filter& filter, const Array& out) {
  const int64_t blocks = element_count(x.shape().slice(0, axis));
  const int64_t width = element_count(x.shape().slice(axis + 1, x.rank()));
  const int64_t cost = std::ssize(filter.taps) * width;
  parallel_for(blocks, grain_for(kGrain, cost), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const T* from = x.data<T>() + block * x.shape(axis) * width;
      T* to = out.data<T>() + block * filter.size() * width;
      width == 1 ? filter_line(from, filter, to) : filter_rows(from, width, filter, to);
    }
  });
}

void resample(const Array& x, int axis, const Filter& filter, const Array& out) {
  if (out.size() == 0) return;
  const auto apply = x.dtype() == DType::Float32 ? resample_as<float> : resample_as<double>;
  apply(copies().contiguous(x), axis, filter, out);
}

}  // namespace

void install(PoolingKernels& table) {
  table.max_pool.function = max_pool;
  table.resample.function = resample;
}

}  // namespace umiak::cpu
