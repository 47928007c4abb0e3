// cuDNN's pooling gives no positions, and takes neither adaptive windows nor filters.

#include <limits>

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

struct Axis {
  /// Where its intervals start among all.
  int64_t first = 0;
  Divisor count;
  int64_t size = 1;
};

template <class T>
void max_pool_as(const Array& x, std::span<const Intervals> given, const Array& out,
                 const Array& positions) {
  // An axis that is missing has this one.
  Intervals all{{0, 1}};
  std::array<Axis, 3> axes;
  for (size_t i = 0; i < given.size(); ++i) {
    axes[3 - given.size() + i] = {std::ssize(all), Divisor(std::ssize(given[i])),
                                  x.shape(static_cast<int>(i) + 2)};
    all.insert(all.end(), given[i].begin(), given[i].end());
  }
  const Array table = upload(all);
  const Interval* intervals = pointer<Interval>(table);
  const int64_t area = axes[0].size * axes[1].size * axes[2].size;
  const T* from = pointer<T>(x);
  T* values = pointer<T>(out);
  auto* places = pointer<int32_t>(positions);

  launch(out.size(), [=] UMIAK_DEVICE(int64_t item) {
    std::array<Interval, 3> box;
    int64_t channel = item;
    UMIAK_UNROLL for (int axis = 2; axis >= 0; --axis) {
      const auto [outer, own] = axes[axis].count.divide(channel);
      box[axis] = intervals[axes[axis].first + own];
      channel = outer;
    }
    T best = std::numeric_limits<float>::lowest();
    int64_t found = -1;
    for (int64_t plane = box[0].begin; plane < box[0].end; ++plane) {
      for (int64_t row = box[1].begin; row < box[1].end; ++row) {
        const int64_t start = (plane * axes[1].size + row) * axes[2].size;
        for (int64_t at = start + box[2].begin; at < start + box[2].end; ++at) {
          const T value = from[channel * area + at];
          if (found >= 0 && (value <= best || math::isnan(best))) continue;
          best = value;
          found = at;
        }
      }
    }
    values[item] = best;
    places[item] = static_cast<int32_t>(found);
  });
}

void max_pool(const Array& x, std::span<const Intervals> axes, const Array& out,
              const Array& positions) {
  if (out.size() == 0) return;
  visit_real(x.dtype(),
             [&]<class T>() { max_pool_as<T>(kernels().contiguous(x), axes, out, positions); });
}

template <class T>
void resample_as(const Array& x, int axis, const Filter& filter, const Array& out) {
  const Array row_starts = upload(filter.starts);
  const Array all_taps = upload(filter.taps);
  const int64_t* starts = pointer<int64_t>(row_starts);
  const Tap* taps = pointer<Tap>(all_taps);
  const Walk<2> walk(out.shape(),
                     {x.strides().replace(axis, 0), Dims::filled(x.rank(), 0).replace(axis, 1)});
  const int64_t step = x.stride(axis);
  launch(out.size(), [=, from = pointer<T>(x), to = pointer<T>(out)] UMIAK_DEVICE(int64_t item) {
    const auto [line, row] = walk(item);
    T sum = 0;
    for (int64_t i = starts[row]; i < starts[row + 1]; ++i) {
      sum += static_cast<T>(taps[i].weight) * from[line + taps[i].position * step];
    }
    to[item] = sum;
  });
}

void resample(const Array& x, int axis, const Filter& filter, const Array& out) {
  if (out.size() == 0) return;
  visit_real(x.dtype(), [&]<class T>() { resample_as<T>(x, axis, filter, out); });
}

}  // namespace

void install(PoolingKernels& table) {
  table.max_pool.function = max_pool;
  table.resample.function = resample;
}

}  // namespace umiak::cuda
