#pragma once

// What the source of a fused kernel is written in. NVRTC reads this header and those that it
// includes, as cmake/FusedHeaders.cmake lists them, so they may use no more of the standard library
// than standard.h has.

#include <array>
#include <compare>
#include <cstring>

#include "umiak/kernels/cuda/divisor.h"
#include "umiak/kernels/cuda/team.h"
#include "umiak/kernels/cuda/tracer.h"

namespace umiak::cuda::fused {

/// All that may change from one launch of a kernel to the next.
struct Arguments {
  struct Axis {
    Divisor size{1};
    int64_t stride = 0;
  };

  /// Each is a pack of elements, or of a sum's results, and has a team of `1 << team_bits`.
  int64_t items = 0;
  int team_bits = 0;
  /// A sum's input is [any, length, inner], in packs.
  int64_t length = 1;
  Divisor inner{1};
  std::array<void*, 32> arrays{};
  std::array<Axis, 48> axes;
  /// Each holds one number of any type.
  std::array<uint64_t, 48> numbers{};
};

/// Where in the arguments a term finds its array, its axes from the innermost, and its numbers.
struct Access {
  uint8_t array = 0;
  uint8_t axis = 0;
  uint8_t rank = 0;
  uint8_t number = 0;
  /// Whether one element stands for a whole pack. If not, a pack is adjacent and aligned.
  bool repeats = false;

#ifndef __CUDACC__
  friend auto operator<=>(const Access&, const Access&) = default;
#endif
};

/// A pack of neighbouring elements.
template <class T, int kWidth>
struct alignas(kWidth * sizeof(T) < 16 ? kWidth * sizeof(T) : 16) Lanes {
  T values[kWidth];  // NOLINT(modernize-avoid-c-arrays): these stay in registers
};

template <int kWidth, class Function, class... T>
UMIAK_DEVICE auto each(const Function& function, const Lanes<T, kWidth>&... x) {
  Lanes<decltype(function(x.values[0]...)), kWidth> out;
  UMIAK_UNROLL for (int k = 0; k < kWidth; ++k) out.values[k] = function(x.values[k]...);
  return out;
}

template <class To, class From, int kWidth>
UMIAK_DEVICE Lanes<To, kWidth> cast(const Lanes<From, kWidth>& x) {
  return each([](From value) { return convert<To>(value); }, x);
}

template <auto kOp, class T, int kWidth, class... More>
UMIAK_DEVICE Lanes<T, kWidth> compute(const Lanes<T, kWidth>& x, const More&... more) {
  return each([](auto... values) { return convert<T>(evaluate(element::Tag<kOp>(), values...)); },
              x, more...);
}

template <class T, int kWidth>
UMIAK_DEVICE Lanes<T, kWidth> where(const Lanes<bool, kWidth>& condition, const Lanes<T, kWidth>& x,
                                    const Lanes<T, kWidth>& y) {
  return each([](bool holds, T first, T second) { return holds ? first : second; }, condition, x,
              y);
}

/// One pack of the region's elements, which all of its ops number in row-major order.
template <int kWidth>
struct Position {
  const Arguments& given;
  int64_t pack;

  template <class T>
  UMIAK_DEVICE Lanes<T, kWidth> number(Access at) const {
    return repeated(read<T>(at.number));
  }

  template <class T>
  UMIAK_DEVICE Lanes<T, kWidth> load(Access at) const {
    const T* first = first_of<T>(at);
    return at.repeats ? repeated(*first) : *reinterpret_cast<const Lanes<T, kWidth>*>(first);
  }

  /// Its numbers are the table's height, the stride of its rows, and what a negative index gains.
  template <class T>
  UMIAK_DEVICE Lanes<T, kWidth> look_up(Access at, const Lanes<int64_t, kWidth>& indices) const {
    const T* first = first_of<T>(at);
    const auto from_row = [&]<class Found>(int64_t index, Found none) {
      const int64_t row = index < 0 ? index + read<int64_t>(at.number + 2) : index;
      if (static_cast<uint64_t>(row) >= read<uint64_t>(at.number)) return none;
      return *reinterpret_cast<const Found*>(first + row * read<int64_t>(at.number + 1));
    };
    if (!at.repeats) return from_row(indices.values[0], Lanes<T, kWidth>{});
    return each([&](int64_t index) { return from_row(index, T{}); }, indices);
  }

  /// Of `x`, or of `x` and a gradient. Its numbers are the curve's.
  template <class T, class... Grad>
  UMIAK_DEVICE Lanes<T, kWidth> trace(Access at, Curve::Form form, const Lanes<T, kWidth>& x,
                                      const Grad&... grad) const {
    const Curve curve{form, read<double>(at.number), read<double>(at.number + 1),
                      read<double>(at.number + 2)};
    return each(Tracer<T>(curve), x, grad...);
  }

  /// To a contiguous array.
  template <class T>
  UMIAK_DEVICE void store(Access at, const Lanes<T, kWidth>& x) const {
    static_cast<Lanes<T, kWidth>*>(given.arrays[at.array])[pack] = x;
  }

  template <class T>
  UMIAK_DEVICE T read(int index) const {
    T value;
    memcpy(&value, &given.numbers[index], sizeof(T));
    return value;
  }

  template <class T>
  UMIAK_DEVICE const T* first_of(Access at) const {
    const T* first = static_cast<const T*>(given.arrays[at.array]);
    int64_t position = pack * kWidth;
    const int last = at.axis + at.rank - 1;
    UMIAK_UNROLL for (int axis = at.axis; axis < last; ++axis) {
      const auto [outer, own] = given.axes[axis].size.divide(position);
      first += own * given.axes[axis].stride;
      position = outer;
    }
    return first + position * given.axes[last].stride;
  }

  template <class T>
  UMIAK_DEVICE static Lanes<T, kWidth> repeated(T value) {
    Lanes<T, kWidth> out;
    UMIAK_UNROLL for (int k = 0; k < kWidth; ++k) out.values[k] = value;
    return out;
  }
};

/// Gives each member of the team the sum of `terms(pack)` over the item's packs.
template <class Terms>
UMIAK_DEVICE auto add_up(const Arguments& given, int64_t item, Team team, const Terms& terms) {
  using Total = decltype(terms(item));
  const auto parts = given.inner.divide(item);
  const int64_t first = parts.quotient * given.length * given.inner.value() + parts.remainder;
  return team.fold(
      given.length, Total{}, [](Total x, Total y) { return compute<BinaryOp::Add>(x, y); },
      [&](int64_t i) { return terms(first + i * given.inner.value()); });
}

template <class T, int kWidth>
UMIAK_DEVICE Lanes<T, 1> add_lanes(const Lanes<T, kWidth>& x) {
  T total = x.values[0];
  UMIAK_UNROLL for (int k = 1; k < kWidth; ++k) total += x.values[k];
  return {{total}};
}

// A kernel's source defines its body.

#ifdef __CUDACC__

__device__ __forceinline__ void umiak_fused_body(const Arguments& given, int64_t item, Team team);

extern "C" __global__ __launch_bounds__(kBlock) void umiak_fused(
    const __grid_constant__ Arguments given) {
  const int64_t item = (int64_t{blockIdx.x} * kBlock + threadIdx.x) >> given.team_bits;
  const int size = 1 << given.team_bits;
  if (item < given.items) umiak_fused_body(given, item, {thread_in_block() & (size - 1), size});
}

#else

extern "C" void umiak_fused_body(const Arguments& given, int64_t item, Team team);

#endif

}  // namespace umiak::cuda::fused
