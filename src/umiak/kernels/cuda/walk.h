#pragma once

#include <algorithm>
#include <array>

#include "umiak/core/array.h"
#include "umiak/kernels/cuda/divisor.h"
#include "umiak/kernels/cuda/threads.h"

namespace umiak::cuda {

/// The strides of `x` once it is broadcast to `shape`.
inline Dims strides_as(const Array& x, const Shape& shape) {
  Dims strides = Dims::filled(shape.rank(), 0);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape(axis) != 1) strides[shape.rank() - x.rank() + axis] = x.stride(axis);
  }
  return strides;
}

/// From a row-major position in a shape to an offset in each of N arrays.
template <size_t N>
struct Walk {
  using Offsets = std::array<int64_t, N>;

  struct Axis {
    Divisor size;
    Offsets strides{};
  };

  /// An axis that carries on where the one inside it ends joins that one.
  Walk(const Shape& shape, const std::array<Dims, N>& strides) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Offsets steps;
      bool continues = rank > 0;
      Axis& inner = axes[std::max(rank - 1, 0)];
      for (size_t i = 0; i < N; ++i) {
        steps[i] = strides[i][axis];
        continues = continues && steps[i] == inner.strides[i] * inner.size.value();
      }
      if (continues) {
        inner.size = Divisor(inner.size.value() * shape[axis]);
      } else {
        axes[rank++] = {Divisor(shape[axis]), steps};
      }
    }
    rank = std::max(rank, 1);
  }

  constexpr Offsets operator()(int64_t position) const {
    Offsets offsets{};
    int axis = 0;
    for (; axis + 1 < rank; ++axis) {
      const auto [outer, own] = axes[axis].size.divide(position);
      for (size_t i = 0; i < N; ++i) offsets[i] += own * axes[axis].strides[i];
      position = outer;
    }
    for (size_t i = 0; i < N; ++i) offsets[i] += position * axes[axis].strides[i];
    return offsets;
  }

  /// Whether the `i`th array's strides are multiples of `unit`, from the axis `first` outwards.
  bool is_multiple(size_t i, int64_t unit, int first = 0) const {
    return std::all_of(axes.begin() + first, axes.begin() + rank,
                       [&](const Axis& axis) { return axis.strides[i] % unit == 0; });
  }

  /// No offset is further from zero.
  int64_t reach() const {
    int64_t most = 0;
    for (const Axis& axis : std::span(axes.data(), static_cast<size_t>(rank))) {
      const auto [least, greatest] = std::ranges::minmax(axis.strides);
      most += (axis.size.value() - 1) * std::max(-least, greatest);
    }
    return most;
  }

  int rank = 0;
  /// The innermost first.
  std::array<Axis, kMaxRank> axes;
};

/// Whether 32 bits hold so many positions, with room to count past their end, and such offsets.
inline bool is_narrow(int64_t positions, int64_t reach) {
  return positions <= INT32_MAX / 2 && reach <= INT32_MAX;
}

/// A walk in 32 bits, which takes a GPU a third of the instructions.
template <size_t N>
class NarrowWalk {
 public:
  using Offsets = std::array<int32_t, N>;

  explicit NarrowWalk(const Walk<N>& wide) : rank_(wide.rank) {
    // The outermost axis needs no division, and comes first.
    for (int axis = 0; axis < rank_; ++axis) {
      Axis& own = axes_[(axis + 1) % rank_];
      own.size = wide.axes[axis].size;
      std::ranges::copy(wide.axes[axis].strides, own.strides.begin());
    }
  }

  UMIAK_DEVICE Offsets operator()(int32_t position) const {
    Offsets offsets{};
    UMIAK_ROLLED for (int axis = 1; axis < rank_; ++axis) {
      const auto [outer, own] = axes_[axis].size.divide(position);
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) offsets[i] += own * axes_[axis].strides[i];
      position = outer;
    }
    UMIAK_UNROLL for (size_t i = 0; i < N; ++i) offsets[i] += position * axes_[0].strides[i];
    return offsets;
  }

 private:
  struct Axis {
    Divisor size;
    Offsets strides{};
  };

  int rank_;
  std::array<Axis, kMaxRank> axes_;
};

/// The axes of `x` from the outermost in memory to the innermost.
inline Dims memory_order(const Array& x) {
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) order.push_back(axis);
  if (x.is_contiguous()) return order;
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return std::abs(x.stride(static_cast<int>(axis)));
  });
  return order;
}

/// A walk through `out` in the order of its memory, and through arrays that have these strides.
template <size_t N>
Walk<N> walk_through(const Array& out, std::array<Dims, N> strides) {
  if (out.is_contiguous()) return {out.shape(), strides};
  const Dims order = memory_order(out);
  const auto in_order = [&](const Dims& dims) {
    Dims ordered;
    for (const int64_t axis : order) ordered.push_back(dims[static_cast<int>(axis)]);
    return ordered;
  };
  for (Dims& steps : strides) steps = in_order(steps);
  return {in_order(out.shape()), strides};
}

}  // namespace umiak::cuda
