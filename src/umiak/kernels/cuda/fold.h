#pragma once

// Kernels that combine the terms along some axes. The order of combining depends on shapes and
// strides alone, so that a result has the same bits on every run.

#include <cstdlib>
#include <limits>

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/cuda/walk.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {

/// One of the ways in which two numbers meet. A NaN spreads.
struct Combiner {
  Combine kind;

  template <class T>
  UMIAK_DEVICE T operator()(T x, T y) const {
    using element::Tag;
    if (kind == Combine::Add) return evaluate(Tag<BinaryOp::Add>(), x, y);
    if (kind == Combine::Multiply) return evaluate(Tag<BinaryOp::Multiply>(), x, y);
    if constexpr (!ComplexElement<T>) {
      if (kind == Combine::Max) return evaluate(Tag<BinaryOp::Maximum>(), x, y);
      if (kind == Combine::Min) return evaluate(Tag<BinaryOp::Minimum>(), x, y);
    }
    return y;
  }

  template <class T>
  T identity() const {
    if constexpr (!ComplexElement<T>) {
      using Limits = std::numeric_limits<T>;
      if (kind == Combine::Max) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
      if (kind == Combine::Min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    }
    return T(kind == Combine::Multiply ? 1 : 0);
  }
};

struct Add {
  template <class T>
  constexpr T operator()(T x, T y) const {
    return x + y;
  }
};

/// Two sums that are taken in one pass.
template <class T>
struct Sums {
  T first;
  T second;

  friend constexpr Sums operator+(Sums a, Sums b) {
    return {a.first + b.first, a.second + b.second};
  }
};

/// A sum of some numbers as they are, and at the two scales of FloatRange.
template <class Total>
struct AtScales {
  Total plain;
  Total shrunk;
  Total grown;

  friend constexpr AtScales operator+(AtScales a, AtScales b) {
    return {a.plain + b.plain, a.shrunk + b.shrunk, a.grown + b.grown};
  }
};

/// N arrays, broadcast to one shape whose `axes` are folded. The other axes number the results.
template <size_t N>
struct Folding {
  Folding(const Shape& shape, const Dims& axes, const std::array<const Array*, N>& arrays)
      : kept(part(shape, axes, arrays, false, results)),
        folded(part(shape, axes, arrays, true, length)) {}

  /// Whether neighbouring elements of the first array belong to different results, and to enough
  /// of them that a warp would read whole sectors of memory.
  bool is_across() const {
    const int64_t step = std::abs(kept.axes[0].strides[0]);
    return results >= 8 && step != 0 && step < std::abs(folded.axes[0].strides[0]);
  }

  int64_t results = 1;
  int64_t length = 1;
  Walk<N> kept;
  Walk<N> folded;

 private:
  static Walk<N> part(Shape shape, const Dims& axes, const std::array<const Array*, N>& arrays,
                      bool is_folded, int64_t& size) {
    std::array<Dims, N> strides;
    for (size_t i = 0; i < N; ++i) strides[i] = strides_as(*arrays[i], shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axes.contains(axis) != is_folded) shape[axis] = 1;
    }
    size = element_count(shape);
    return {shape, strides};
  }
};

inline Dims all_axes(int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

/// Calls `finish(result, total)` with the combination of `term(offsets, position)` over each
/// result's positions. Where results are few, several teams share one, and a second kernel
/// combines their totals.
template <class T, size_t N, class Op, class Term, class Finish>
void fold(const Folding<N>& over, T identity, Op op, Term term, Finish finish) {
  // A thread takes at least the first number of terms if that leaves a team to spare. More than the
  // second would cost a float32 sum its precision.
  constexpr int64_t kLeastTerms = 16;
  constexpr int64_t kMostTerms = 2048;
  if (over.results == 0) return;
  const int size = over.is_across() ? 1 : team_for(over.length, 2 * kReadAhead);
  const int64_t terms = divide_up(over.length, size);
  const int64_t for_load = terms < 4 * kLeastTerms ? 1 : kFullLoad / (over.results * size);
  const int64_t shares =
      std::max({int64_t{1}, std::min(for_load, terms / kLeastTerms), terms / kMostTerms});

  const Array room = room_for<T>(shares > 1 ? over.results * shares : 0);
  T* totals = pointer<T>(room);
  const Divisor results(over.results);
  launch_teams(over.results * shares, size, [=] UMIAK_DEVICE(int64_t item, Team team) {
    const auto [share, result] = results.divide(item);
    const auto base = over.kept(result);
    const auto read = [&](int64_t position) {
      auto offsets = over.folded(position);
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) offsets[i] += base[i];
      return term(offsets, position);
    };
    const T total = team.combine(fold_steps(share * team.size + team.lane, shares * team.size,
                                            over.length, identity, op, read),
                                 op);
    if (team.lane != 0) return;
    if (shares == 1) return finish(result, total);
    totals[result * shares + share] = total;
  });
  if (shares == 1) return;
  launch_teams(
      over.results, team_for(shares, kReadAhead), [=] UMIAK_DEVICE(int64_t result, Team team) {
        const T total =
            team.fold(shares, identity, op, [&](int64_t i) { return totals[result * shares + i]; });
        if (team.lane == 0) finish(result, total);
      });
}

template <size_t N>
using Offsets = std::array<int64_t, N>;

}  // namespace umiak::cuda
