#include "umiak/kernels/pooling.h"

#include <cmath>
#include <limits>
#include <utility>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 14;

/// Whether `value` displaces `held`, which came before it.
template <class T>
bool beats(T value, T held) {
  return !(value <= held) & (held == held);  // NOLINT(misc-redundant-expression)
}

/// The maximum of each column of some rows, and its position in the channel. Taking these first
/// leaves most of a window's comparisons to a loop that vectorises.
template <class T>
class ColumnMaxima {
 public:
  explicit ColumnMaxima(int64_t width)
      : values_(static_cast<size_t>(width)), positions_(static_cast<size_t>(width)) {}

  void add_row(const T* channel, int32_t start, bool is_first) {
    const T* __restrict row = channel + start;
    T* __restrict values = values_.data();
    int32_t* __restrict positions = positions_.data();
    const auto width = static_cast<int32_t>(values_.size());
    for (int32_t i = 0; i < width; ++i) {
      const T value = row[i];
      const T held = values[i];
      const int32_t where = positions[i];
      const bool wins = is_first | beats(value, held);
      values[i] = wins ? value : held;
      positions[i] = wins ? start + i : where;
    }
  }

  /// The position of the largest element in `columns`, and of the first among equals.
  int32_t find(Interval columns) const {
    const T* values = values_.data();
    T largest = values[columns.begin];
    for (int64_t i = columns.begin + 1; i < columns.end; ++i)
      largest = std::max(largest, values[i]);

    // The least key is that of a NaN, or else of a maximum. A branch here would be mispredicted.
    uint64_t least = std::numeric_limits<uint64_t>::max();
    for (int64_t i = columns.begin; i < columns.end; ++i) {
      const uint64_t rank = uint64_t{!std::isnan(values[i])} + uint64_t{values[i] < largest};
      least = std::min(least, rank << 32 | static_cast<uint32_t>(positions_.data()[i]));
    }
    return static_cast<int32_t>(least);
  }

 private:
  std::vector<T> values_;
  std::vector<int32_t> positions_;
};

template <class T>
void max_pool_as(const Array& x, std::span<const Intervals> axes, const Array& out,
                 const Array& positions) {
  const Intervals whole{{0, 1}};
  const Intervals& slabs = axes.size() > 2 ? axes[0] : whole;
  const Intervals& bands = axes.size() > 1 ? axes[axes.size() - 2] : whole;
  const int64_t height = axes.size() > 1 ? x.shape(x.rank() - 2) : 1;
  const int64_t width = x.shape().back();
  const int64_t channels = x.shape(0) * x.shape(1);
  const int64_t area = x.size() / channels;
  parallel_for(channels, grain_for(kGrain, area), [&](int64_t begin, int64_t end) {
    ColumnMaxima<T> maxima(width);
    T* best = out.data<T>() + begin * (out.size() / channels);
    int32_t* where = positions.data<int32_t>() + begin * (out.size() / channels);
    const auto pool_band = [&](const T* channel, Interval planes, Interval rows) {
      bool is_empty = true;
      for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
          const auto start = static_cast<int32_t>((plane * height + row) * width);
          maxima.add_row(channel, start, std::exchange(is_empty, false));
        }
      }
      for (const Interval& columns : axes.back()) {
        const int32_t found = is_empty || columns.length() == 0 ? -1 : maxima.find(columns);
        *best++ = found < 0 ? std::numeric_limits<float>::lowest() : channel[found];
        *where++ = found;
      }
    };
    for (int64_t channel = begin; channel < end; ++channel) {
      for (const Interval& planes : slabs) {
        for (const Interval& rows : bands) pool_band(x.data<T>() + channel * area, planes, rows);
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

/// One result, where each position of the axis is a row of `width` elements.
template <class T>
void filter_rows(const T* rows, int64_t width, std::span<const Tap> taps, T* __restrict out) {
  if (taps.size() == 1 && taps[0].weight == 1) {
    std::copy_n(rows + taps[0].position * width, width, out);
    return;
  }
  std::fill_n(out, width, 0);
  for (const Tap& tap : taps) {
    const auto weight = static_cast<T>(tap.weight);
    for (int64_t j = 0; j < width; ++j) out[j] += weight * rows[tap.position * width + j];
  }
}

template <class T>
void resample_as(const Array& x, int axis, const Filter& filter, const Array& out) {
  const int64_t blocks = element_count(x.shape().slice(0, axis));
  const int64_t width = element_count(x.shape().slice(axis + 1, x.rank()));
  const int64_t count = filter.size();
  const int64_t cost = std::ssize(filter.taps) * width;
  const auto block_at = [&](int64_t block) { return x.data<T>() + block * x.shape(axis) * width; };
  if (width == 1) {
    return parallel_for(blocks, grain_for(kGrain, cost), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        filter_line(block_at(i), filter, out.data<T>() + i * count);
      }
    });
  }
  parallel_for(blocks * count, grain_for(kGrain, cost / count), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end;) {
      const T* rows = block_at(i / count);
      for (int64_t row = i % count; row < count && i < end; ++row, ++i) {
        filter_rows(rows, width, filter.row(row), out.data<T>() + i * width);
      }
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
