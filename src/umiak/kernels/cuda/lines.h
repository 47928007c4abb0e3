#pragma once

// Kernels in which a team passes several times over one line of an array. A short line stays in
// registers, and a long one in the cache.

#include "umiak/kernels/cuda/aligned.h"
#include "umiak/kernels/cuda/fold.h"

namespace umiak::cuda {

// A line's passes read what its `hold` gave, and these two.

/// A contiguous, aligned vector that all lines share.
template <class T>
struct Shared {
  const T* data;
};

/// The positions along the line.
struct Positions {};

/// A team, and the line that it has in each of several contiguous arrays of one shape.
class Line {
 public:
  constexpr Line(Team team, int64_t start, int64_t step, int64_t length)
      : team_(team), start_(start), step_(step), length_(length) {}

  constexpr bool leads() const { return team_.lane == 0; }
  constexpr int64_t offset(int64_t position) const { return start_ + position * step_; }

  template <class T>
  constexpr Elements<T> hold(const Elements<T>& x) const {
    return x;
  }

  /// The combination of `term(elements...)` over the line.
  template <class Total, class Op, class Term, class... Arrays>
  UMIAK_DEVICE Total fold(Total identity, Op op, Term term, const Arrays&... arrays) const {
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
  UMIAK_DEVICE void map(const Elements<T>& out, Function function, const Arrays&... arrays) const {
    for (int64_t pack = team_.lane; pack * kPack < length_; pack += team_.size) {
      [&](const auto&... packs) {
        Pack<T> results;
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) results[k] = function(packs[k]...);
        out.store(results, stretch(pack));
      }(load(arrays, pack)...);
    }
  }

 private:
  constexpr Stretch stretch(int64_t pack) const {
    return {offset(pack * kPack), step_, pack_size(pack, length_)};
  }

  template <class T>
  UMIAK_DEVICE Pack<T> load(const Elements<T>& x, int64_t pack) const {
    return x.load(stretch(pack));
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

/// The same for whole, aligned packs of floats, of which each member has at most `kHeld`.
class ShortLine {
 public:
  static constexpr int kHeld = 4;
  using Held = std::array<Pack<float>, kHeld>;

  constexpr ShortLine(Team team, int64_t start, int length)
      : team_(team), start_(start), length_(length) {}

  constexpr bool leads() const { return team_.lane == 0; }
  constexpr int64_t offset(int64_t position) const { return start_ + position; }

  UMIAK_DEVICE Held hold(const Elements<float>& x) const {
    const AlignedFloats floats(x.data(), x.dtype());
    std::array<AlignedFloats::Stored, kHeld> stored{};
    UMIAK_UNROLL for (int j = 0; j < kHeld; ++j) {
      if (position(j) < length_) stored[j] = floats.fetch(offset(position(j)));
    }
    Held held;
    UMIAK_UNROLL for (int j = 0; j < kHeld; ++j) held[j] = floats.convert(stored[j]);
    return held;
  }

  template <class Total, class Op, class Term, class... Arrays>
  UMIAK_DEVICE Total fold(Total identity, Op op, Term term, const Arrays&... arrays) const {
    Total total = identity;
    UMIAK_UNROLL for (int j = 0; j < kHeld; ++j) {
      if (position(j) >= length_) break;
      [&](const auto&... packs) {
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) total = op(total, term(packs[k]...));
      }(load(arrays, j)...);
    }
    return team_.combine(total, op);
  }

  template <class Function, class... Arrays>
  UMIAK_DEVICE void map(const Elements<float>& out, Function function,
                        const Arrays&... arrays) const {
    UMIAK_UNROLL for (int j = 0; j < kHeld; ++j) {
      if (position(j) >= length_) break;
      [&](const auto&... packs) {
        Pack<float> results;
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) results[k] = function(packs[k]...);
        AlignedFloats(out.data(), out.dtype()).store(results, offset(position(j)));
      }(load(arrays, j)...);
    }
  }

 private:
  constexpr int position(int j) const { return (j * team_.size + team_.lane) * kPack; }

  static constexpr Pack<float> load(const Held& held, int j) { return held[j]; }

  UMIAK_DEVICE Pack<float> load(Shared<float> vector, int j) const {
    return *reinterpret_cast<const Pack<float>*>(vector.data + position(j));
  }

  constexpr Pack<int> load(Positions /*positions*/, int j) const {
    const int first = position(j);
    return {{first, first + 1, first + 2, first + 3}};
  }

  Team team_;
  int64_t start_;
  int length_;
};

template <class Body>
void launch_short_lines(int64_t count, int length, Body body) {
  launch_teams(count, team_for(length, int64_t{ShortLine::kHeld} * kPack),
               [=] UMIAK_DEVICE(int64_t number, Team team) {
                 body(number, ShortLine(team, number * length, length));
               });
}

/// Calls `body(number, line)` for each line along `axis` of contiguous, aligned arrays of `shape`,
/// which are read as T.
template <class T, class Body>
void launch_lines(const Shape& shape, int axis, Body body) {
  const int64_t length = shape[axis];
  const int64_t count = element_count(shape.replace(axis, 1));
  const Divisor inner(element_count(shape.slice(axis + 1, shape.rank())));
  if constexpr (std::is_same_v<T, float>) {
    if (inner.value() == 1 && length % kPack == 0 &&
        length <= int64_t{kBlock} * ShortLine::kHeld * kPack) {
      return launch_short_lines(count, static_cast<int>(length), body);
    }
  }
  // Many lines that lie side by side are read best by a thread each.
  const bool is_across = inner.value() >= kWarp && count >= kFullLoad / 16;
  const int size = is_across ? 1 : team_for(length, int64_t{2} * kPack);
  launch_teams(count, size, [=] UMIAK_DEVICE(int64_t number, Team team) {
    const auto [outer, column] = inner.divide(number);
    body(number, Line(team, outer * length * inner.value() + column, inner.value(), length));
  });
}

}  // namespace umiak::cuda
