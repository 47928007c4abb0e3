// cuDNN's pooling gives no positions, and takes neither adaptive windows nor filters.

#include <limits>

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/gpu_only.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

/// The strides of an image, as if it had three spatial axes.
struct Strides {
  explicit Strides(const Array& x) : sample(x.stride(0)), channel(x.stride(1)) {
    for (int axis = 2; axis < x.rank(); ++axis) spatial[axis + 3 - x.rank()] = x.stride(axis);
  }

  int64_t sample;
  int64_t channel;
  std::array<int64_t, 3> spatial{};
};

using Point = std::array<int32_t, 3>;

/// Gives each thread one point of an image in a pack of channels, and a box in another image.
class Boxes {
 public:
  struct Item {
    int64_t sample;
    int64_t channel;
    int channels;
    Point point;
    Point begin;
    Point end;

    constexpr Stretch in(const Strides& of, const Point& at) const {
      return {sample * of.sample + channel * of.channel + at[0] * of.spatial[0] +
                  at[1] * of.spatial[1] + at[2] * of.spatial[2],
              of.channel, channels};
    }

    template <class Visit>
    UMIAK_DEVICE void for_each(Visit visit) const {
      UMIAK_ROLLED for (int32_t plane = begin[0]; plane < end[0]; ++plane) {
        UMIAK_ROLLED for (int32_t row = begin[1]; row < end[1]; ++row) {
          UMIAK_ROLLED for (int32_t column = begin[2]; column < end[2]; ++column) {
            visit(Point{plane, row, column});
          }
        }
      }
    }
  };

  /// `given` has an interval for each position on each spatial axis of `image`. `table` must live
  /// until the kernel is launched.
  Boxes(const Array& image, std::span<const Intervals> given, Array& table)
      : channels_(image.shape(1)),
        inner_packs_(image.is_contiguous() ? 1 : divide_up(channels_, kPack)),
        outer_packs_(image.is_contiguous() ? divide_up(channels_, kPack) : 1),
        size_(image.size() / channels_ * divide_up(channels_, kPack)) {
    // An axis that is missing has the first.
    std::vector<Range> all{{0, 1}};
    for (size_t i = 0; i < given.size(); ++i) {
      axes_[3 - given.size() + i] = {std::ssize(all), Divisor(std::ssize(given[i]))};
      for (const auto& [begin, end] : given[i]) {
        all.push_back({static_cast<int32_t>(begin), static_cast<int32_t>(end)});
      }
    }
    table = upload(all);
    ranges_ = pointer<Range>(table);
  }

  int64_t size() const { return size_; }

  UMIAK_DEVICE Item operator()(int64_t thread) const {
    Item item;
    auto [rest, inner] = inner_packs_.divide(thread);
    UMIAK_UNROLL for (int axis = 2; axis >= 0; --axis) {
      const auto [outer, own] = axes_[axis].count.divide(rest);
      const Range range = ranges_[axes_[axis].first + own];
      item.point[axis] = static_cast<int32_t>(own);
      item.begin[axis] = range.begin;
      item.end[axis] = range.end;
      rest = outer;
    }
    const auto [sample, outer] = outer_packs_.divide(rest);
    item.sample = sample;
    item.channel = (inner + outer) * kPack;
    item.channels = pack_size(inner + outer, channels_);
    return item;
  }

 private:
  struct alignas(8) Range {
    int32_t begin;
    int32_t end;
  };

  struct Axis {
    /// Where its ranges start among all.
    int64_t first = 0;
    Divisor count;
  };

  int64_t channels_;
  Divisor inner_packs_;
  Divisor outer_packs_;
  int64_t size_;
  std::array<Axis, 3> axes_;
  const Range* ranges_ = nullptr;
};

/// Numbers the points of a channel in row-major order.
struct Numbering {
  explicit Numbering(const Array& x)
      : rows(x.rank() > 3 ? static_cast<int32_t>(x.shape(x.rank() - 2)) : 1),
        columns(static_cast<int32_t>(x.shape().back())) {}

  constexpr int32_t operator()(const Point& at) const {
    return (at[0] * rows + at[1]) * columns + at[2];
  }

  int32_t rows;
  int32_t columns;
};

template <class T>
void max_pool_as(const Array& x, std::span<const Intervals> axes, const Array& out,
                 const Array& positions) {
  Array table;
  const Boxes boxes(out, axes, table);
  const Strides read(x);
  const Strides written(out);
  const Numbering number(x);
  const Elements<T> from(x);
  const Elements<T> values(out);
  auto* places = pointer<int32_t>(positions);
  launch(boxes.size(), [=] UMIAK_DEVICE(int64_t thread) {
    const Boxes::Item item = boxes(thread);
    auto best = Pack<T>::of(std::numeric_limits<float>::lowest());
    auto found = Pack<int32_t>::of(-1);
    item.for_each([&](const Point& at) {
      const Pack<T> pack = from.load(item.in(read, at));
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        if (found[k] >= 0 && (pack[k] <= best[k] || math::isnan(best[k]))) continue;
        best[k] = pack[k];
        found[k] = number(at);
      }
    });
    values.store(best, item.in(written, item.point));
    store_pack(found, places, item.in(written, item.point));
  });
}

void max_pool(const Array& x, std::span<const Intervals> axes, const Array& out,
              const Array& positions) {
  if (out.size() == 0) return;
  visit_real(x.dtype(), [&]<class T>() { max_pool_as<T>(x, axes, out, positions); });
}

/// For each position of an axis, the windows that hold it.
Intervals holders_of(int64_t size, const Intervals& windows) {
  Intervals holders;
  for (int64_t position = 0; position < size; ++position) {
    const auto count = [&](auto side) {
      return std::ranges::upper_bound(windows, position, {}, side) - windows.begin();
    };
    holders.push_back({count(&Interval::end), count(&Interval::begin)});
  }
  return holders;
}

template <class T>
void max_pool_grad_as(const Array& grad, const Array& positions, std::span<const Intervals> holders,
                      const Array& out) {
  Array table;
  const Boxes boxes(out, holders, table);
  const Strides of_grad(grad);
  const Strides of_positions(positions);
  const Strides written(out);
  const Numbering number(out);
  const Elements<T> from(grad);
  const Elements<T> to(out);
  const int32_t* places = pointer<int32_t>(positions);
  launch(boxes.size(), [=] UMIAK_DEVICE(int64_t thread) {
    const Boxes::Item item = boxes(thread);
    Pack<T> total{};
    item.for_each([&](const Point& at) {
      const Pack<int32_t> winners = load_pack<int32_t>(places, item.in(of_positions, at));
      const Pack<T> pack = from.load(item.in(of_grad, at));
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        if (winners[k] == number(item.point)) total[k] += pack[k];
      }
    });
    to.store(total, item.in(written, item.point));
  });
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

void max_pool_grad(const Array& grad, const Array& positions, std::span<const Intervals> axes,
                   const Array& out) {
  if (out.size() == 0) return;
  std::vector<Intervals> holders;
  for (const Intervals& windows : axes) {
    holders.push_back(holders_of(out.shape(static_cast<int>(holders.size()) + 2), windows));
  }
  visit_real(out.dtype(), [&]<class T>() { max_pool_grad_as<T>(grad, positions, holders, out); });
}

void install(PoolingKernels& table) {
  table.max_pool.function = max_pool;
  table.resample.function = resample;
}

}  // namespace umiak::cuda
