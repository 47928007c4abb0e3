#pragma once

#include <span>
#include <vector>

#include "umiak/kernels/kernel.h"

namespace umiak {

/// The positions [begin, end) of an axis.
struct Interval {
  int64_t begin;
  int64_t end;

  int64_t length() const { return end - begin; }
};
using Intervals = std::vector<Interval>;

/// One term of a weighted sum along an axis.
struct Tap {
  int64_t position;
  double weight;
};

/// A sparse matrix, by rows: result i is the sum of the terms in [starts[i], starts[i + 1]).
struct Filter {
  std::vector<int64_t> starts{0};
  std::vector<Tap> taps;

  int64_t size() const { return std::ssize(starts) - 1; }
  std::span<const Tap> row(int64_t i) const {
    const int64_t* start = starts.data() + i;
    return {taps.data() + start[0], taps.data() + start[1]};
  }
  void end_row() { starts.push_back(std::ssize(taps)); }
};

/// The values of one call are float32, or they are float64.
struct PoolingKernels {
  /// The largest element in each box of [n, c, ...] that takes one interval for each of the one to
  /// three spatial axes, and its first row-major position in the channel, as int32. A NaN wins.
  /// An empty box gives the lowest float32 and position -1. On a GPU the values may have 16 bits,
  /// and the two results may both be channels-last.
  Kernel<void(const Array& x, std::span<const Intervals> axes, const Array& out,
              const Array& positions)>
      max_pool{"max_pool"};

  /// Applies `filter` along `axis`.
  Kernel<void(const Array& x, int axis, const Filter& filter, const Array& out)> resample{
      "resample"};
};

}  // namespace umiak
