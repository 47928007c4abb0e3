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

/// Where results are few, `count` teams share each, and a second kernel joins their totals.
template <class T, class Finish>
struct Shares {
  /// `room` must live until they are joined.
  Shares(int64_t result_count, int64_t share_count, Finish finisher, Array& room)
      : results(result_count), count(static_cast<int32_t>(share_count)), finish(finisher) {
    if (count == 1) return;
    room = room_for<T>(results * count);
    totals = pointer<T>(room);
  }

  UMIAK_DEVICE void deliver(int64_t result, int64_t share, const T& total) const {
    if (count == 1) return finish(result, total);
    totals[result * count + share] = total;
  }

  template <class Op>
  struct Join {
    Shares shares;
    T identity;
    Op op;

    UMIAK_DEVICE void operator()(int64_t result, Team team) const {
      const T* own = shares.totals + result * shares.count;
      const T total = team.fold(shares.count, identity, op, [&](int64_t i) { return own[i]; });
      if (team.lane == 0) shares.finish(result, total);
    }
  };

  template <class Op>
  void join(T identity, Op op) const {
    if (count > 1)
      launch_teams(results, team_for(count, kReadAhead), Join<Op>{*this, identity, op});
  }

  int64_t results;
  int32_t count;
  T* totals = nullptr;
  Finish finish;
};

/// Calls `finish(result, total)` with the combination of `term_for(result)(offsets, position)` over
/// each result's positions.
template <class T, size_t N, class Op, class TermFor, class Finish>
void fold_each(const Folding<N>& over, T identity, Op op, TermFor term_for, Finish finish) {
  // A thread takes at least the first number of terms if that leaves a team to spare. More than the
  // second would cost a float32 sum its precision.
  constexpr int64_t kLeastTerms = 16;
  constexpr int64_t kMostTerms = 2048;
  if (over.results == 0) return;
  const int size = over.is_across() ? 1 : team_for(over.length, 2 * kReadAhead);
  const int64_t terms = divide_up(over.length, size);
  const int64_t for_load = terms < 4 * kLeastTerms ? 1 : kFullLoad / (over.results * size);
  Array room;
  const Shares<T, Finish> shares(
      over.results,
      std::max({int64_t{1}, std::min(for_load, terms / kLeastTerms), terms / kMostTerms}), finish,
      room);

  const Divisor results(over.results);
  launch_teams(over.results * shares.count, size, [=] UMIAK_DEVICE(int64_t item, Team team) {
    const auto [share, result] = results.divide(item);
    const auto base = over.kept(result);
    const auto term = term_for(result);
    const auto read = [&](int64_t position) {
      auto offsets = over.folded(position);
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) offsets[i] += base[i];
      return term(offsets, position);
    };
    const T total =
        team.combine(fold_steps(share * team.size + team.lane, int64_t{shares.count} * team.size,
                                over.length, identity, op, read),
                     op);
    if (team.lane == 0) shares.deliver(result, share, total);
  });
  shares.join(identity, op);
}

template <class Term>
struct ForEveryResult {
  Term term;

  UMIAK_DEVICE auto operator()(int64_t /*result*/) const {
    return [this](const auto&... arguments) { return term(arguments...); };
  }
};

template <class Term>
ForEveryResult<Term> for_every_result(Term term) {
  return {term};
}

/// The same with one `term` for all results.
template <class T, size_t N, class Op, class Term, class Finish>
void fold(const Folding<N>& over, T identity, Op op, Term term, Finish finish) {
  fold_each(over, identity, op, for_every_result(term), finish);
}

template <size_t N>
using Offsets = std::array<int64_t, N>;

}  // namespace umiak::cuda
