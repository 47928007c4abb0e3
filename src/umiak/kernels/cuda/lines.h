#pragma once

// Kernels in which a team passes several times over one line of an array, which stays in the cache.

#include "umiak/kernels/cuda/fold.h"

namespace umiak::cuda {

/// A team, and the line that it has in each of several contiguous arrays of one shape.
class Line {
 public:
  constexpr Line(Team team, int64_t start, int64_t step, int64_t length)
      : team_(team), start_(start), step_(step), length_(length) {}

  constexpr bool leads() const { return team_.lane == 0; }
  constexpr int64_t offset(int64_t position) const { return start_ + position * step_; }

  /// Stands for a vector that all lines share, among the arrays below.
  template <class T>
  struct Shared {
    const T* data;
  };

  /// Stands for the positions along the line.
  struct Positions {};

  /// The combination of `term(elements...)` over the line.
  template <class Total, class Op, class Term, class... Arrays>
  UMIAK_DEVICE Total fold(Total identity, Op op, Term term, Arrays... arrays) const {
    return team_.fold(divide_up(length_, kPack), identity, op, [&](int64_t pack) {
      return [&](const auto&... packs) {
        Total total = term(packs[0]...);
        UMIAK_UNROLL for (int k = 1; k < kPack; ++k) {
          if (pack * kPack + k < length_) total = op(total, term(packs[k]...));
        }
        return total;
      }(load(arrays, pack)...);
    });
  }

  /// Writes `function(elements...)` along the line of `out`.
  template <class T, class Function, class... Arrays>
  UMIAK_DEVICE void map(T* out, Function function, Arrays... arrays) const {
    for (int64_t pack = team_.lane; pack * kPack < length_; pack += team_.size) {
      [&](const auto&... packs) {
        Pack<T> results;
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) results[k] = function(packs[k]...);
        store_pack(results, out, stretch(pack));
      }(load(arrays, pack)...);
    }
  }

 private:
  constexpr Stretch stretch(int64_t pack) const {
    return {offset(pack * kPack), step_, pack_size(pack, length_)};
  }

  template <class T>
  UMIAK_DEVICE Pack<T> load(const T* data, int64_t pack) const {
    return load_pack<T>(data, stretch(pack));
  }

  template <class T>
  UMIAK_DEVICE Pack<T> load(Shared<T> vector, int64_t pack) const {
    return load_pack<T>(vector.data, {pack * kPack, 1, pack_size(pack, length_)});
  }

  UMIAK_DEVICE static Pack<int64_t> load(Positions /*positions*/, int64_t pack) {
    const int64_t first = pack * kPack;
    return {{first, first + 1, first + 2, first + 3}};
  }

  Team team_;
  int64_t start_;
  int64_t step_;
  int64_t length_;
};

/// Calls `body(number, line)` for each line along `axis` of contiguous arrays of `shape`.
template <class Body>
void launch_lines(const Shape& shape, int axis, Body body) {
  const int64_t length = shape[axis];
  const int64_t count = element_count(shape.replace(axis, 1));
  const Divisor inner(element_count(shape.slice(axis + 1, shape.rank())));
  // Many lines that lie side by side are read best by a thread each.
  const bool is_across = inner.value() >= kWarp && count >= kFullLoad / 16;
  const int size = is_across ? 1 : team_for(length, 2 * kPack);
  launch_teams(count, size, [=] UMIAK_DEVICE(int64_t number, Team team) {
    const auto [outer, column] = inner.divide(number);
    body(number, Line(team, outer * length * inner.value() + column, inner.value(), length));
  });
}

}  // namespace umiak::cuda
