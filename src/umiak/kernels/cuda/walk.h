#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "umiak/core/array.h"

namespace umiak::cuda {

/// Division by a number that is known before a launch. A GPU has no instruction for it, so numbers
/// below 2^31 are multiplied instead (Granlund and Montgomery, 1994).
class Divisor {
 public:
  struct Parts {
    int64_t quotient;
    int64_t remainder;
  };

  explicit Divisor(int64_t value = 1) : value_(std::max<int64_t>(value, 1)) {
    if (value_ >> 31 != 0) return;
    const auto divisor = static_cast<uint64_t>(value_);
    shift_ = static_cast<uint32_t>(std::bit_width(divisor - 1));
    magic_ = static_cast<uint32_t>((((uint64_t{1} << shift_) - divisor) << 32) / divisor + 1);
  }

  constexpr int64_t value() const { return value_; }

  /// `x` is not negative.
  constexpr Parts divide(int64_t x) const {
    if ((x | value_) >> 31 != 0) return {x / value_, x % value_};
    const auto low = static_cast<uint32_t>(x);
    const uint32_t quotient = (static_cast<uint32_t>(uint64_t{low} * magic_ >> 32) + low) >> shift_;
    return {quotient, low - quotient * static_cast<uint32_t>(value_)};
  }

 private:
  int64_t value_;
  uint32_t magic_ = 0;
  uint32_t shift_ = 0;
};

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

  int rank = 0;
  /// The innermost first.
  std::array<Axis, kMaxRank> axes;
};

}  // namespace umiak::cuda
