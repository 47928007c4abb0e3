#pragma once

// `fold` for terms that are functions of some arrays' elements. Where it can, it reads whole packs.

#include "umiak/kernels/cuda/aligned.h"
#include "umiak/kernels/cuda/fold.h"

namespace umiak::cuda {
namespace detail {

/// A pack's elements belong to one result, or if `kAcross` to four neighbouring ones. Then a team
/// has rows of `kColumns` members, which take neighbouring packs.
template <bool kAcross, class Total, size_t N, class Op, class TermFor, class Finish>
struct PackFold {
  static constexpr int kColumns = kAcross ? 16 : 1;
  static constexpr int kResults = kAcross ? kPack : 1;
  using Totals = std::array<Total, kResults>;

  UMIAK_DEVICE void operator()(int64_t item, Team team) const {
    const auto [share, group] = groups.divide(static_cast<int32_t>(item));
    const int32_t column = group * kColumns + team.lane % kColumns;
    const int32_t rows = team.size / kColumns;
    Totals totals;
    UMIAK_UNROLL for (int k = 0; k < kResults; ++k) totals[k] = identity;
    if (column < columns) {
      add(totals, column, share * rows + team.lane / kColumns, shares.count * rows);
    }
    totals = team.combine<kColumns>(totals, [&](Totals a, const Totals& b) {
      UMIAK_UNROLL for (int k = 0; k < kResults; ++k) a[k] = op(a[k], b[k]);
      return a;
    });
    if (team.lane >= kColumns || column >= columns) return;
    UMIAK_UNROLL for (int k = 0; k < kResults; ++k) {
      shares.deliver(column * kResults + k, share, totals[k]);
    }
  }

  UMIAK_DEVICE void add(Totals& totals, int32_t column, int32_t first, int32_t step) const {
    const auto base = kept(column);
    const auto term = [&](int k) { return term_for(column * kResults + (kAcross ? k : 0)); };
    const std::array terms{term(0), term(1), term(2), term(3)};
    for (; first < length; first += kReadAhead * step) {
      std::array<std::array<AlignedFloats::Stored, N>, kReadAhead> stored;
      UMIAK_UNROLL for (int j = 0; j < kReadAhead; ++j) {
        if (first + j * step >= length) break;
        const auto at = folded(first + j * step);
        UMIAK_UNROLL for (size_t i = 0; i < N; ++i) stored[j][i] = arrays[i].fetch(base[i] + at[i]);
      }
      Totals part;
      UMIAK_UNROLL for (int k = 0; k < kResults; ++k) part[k] = identity;
      UMIAK_UNROLL for (int j = 0; j < kReadAhead; ++j) {
        if (first + j * step >= length) break;
        std::array<Pack<float>, N> packs;
        UMIAK_UNROLL for (size_t i = 0; i < N; ++i) packs[i] = arrays[i].convert(stored[j][i]);
        UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
          std::array<float, N> values;
          UMIAK_UNROLL for (size_t i = 0; i < N; ++i) values[i] = packs[i][k];
          part[k % kResults] = op(part[k % kResults], terms[k](values));
        }
      }
      UMIAK_UNROLL for (int k = 0; k < kResults; ++k) totals[k] = op(totals[k], part[k]);
    }
  }

  NarrowWalk<N> kept;
  NarrowWalk<N> folded;
  std::array<AlignedFloats, N> arrays;
  int32_t columns;
  int32_t length;
  Divisor groups;
  Total identity;
  Op op;
  TermFor term_for;
  Shares<Total, Finish> shares;
};

/// Returns false, having done nothing, if the arrays do not lie so.
template <bool kAcross, class Total, size_t N, class Op, class TermFor, class Finish>
bool fold_packs(const Folding<N>& over, const std::array<const Array*, N>& arrays, Total identity,
                Op op, TermFor term_for, Finish finish) {
  using Kernel = PackFold<kAcross, Total, N, Op, TermFor, Finish>;
  // The packs that a thread takes. Past the second number a float32 sum would lose precision.
  constexpr int64_t kLeastPacks = int64_t{2} * kReadAhead;
  constexpr int64_t kMostPacks = 256;
  const Walk<N>& packed = kAcross ? over.kept : over.folded;
  const Walk<N>& other = kAcross ? over.folded : over.kept;
  if (packed.axes[0].strides[0] != 1 || over.length == 0 ||
      !is_narrow(over.results * over.length, over.kept.reach() + over.folded.reach())) {
    return false;
  }
  std::array<AlignedFloats, N> floats;
  for (size_t i = 0; i < N; ++i) {
    const bool repeats = packed.axes[0].strides[i] == 0;
    if (!has_packs(packed, i, *arrays[i]) || !(repeats || other.is_multiple(i, kPack)))
      return false;
    floats[i] = AlignedFloats(*arrays[i], repeats);
  }

  const int64_t columns = over.results / Kernel::kResults;
  const int64_t length = over.length * Kernel::kResults / kPack;
  const int64_t groups = divide_up(columns, Kernel::kColumns);
  const bool is_loaded = kAcross && columns >= kFullLoad && length <= kMostPacks;
  const int rows =
      is_loaded ? 1 : std::min(team_for(length, kReadAhead), kBlock / Kernel::kColumns);
  const int size = rows * Kernel::kColumns;
  const int64_t packs = divide_up(length, rows);
  const int64_t for_load = packs < 4 * kLeastPacks ? 1 : kFullLoad / (groups * size);
  Array room;
  const Shares<Total, Finish> shares(
      over.results,
      std::max({int64_t{1}, std::min(for_load, packs / kLeastPacks), divide_up(packs, kMostPacks)}),
      finish, room);
  launch_teams(groups * shares.count, size,
               Kernel{NarrowWalk<N>(kAcross ? in_packs(over.kept) : over.kept),
                      NarrowWalk<N>(kAcross ? over.folded : in_packs(over.folded)), floats,
                      static_cast<int32_t>(columns), static_cast<int32_t>(length), Divisor(groups),
                      identity, op, term_for, shares});
  shares.join(identity, op);
  return true;
}

template <class T, size_t N, class TermFor>
struct ElementTerms {
  std::array<Elements<T>, N> arrays;
  TermFor term_for;

  UMIAK_DEVICE auto operator()(int64_t result) const {
    return [this, term = term_for(result)](Offsets<N> at, int64_t /*position*/) {
      std::array<T, N> values;
      UMIAK_UNROLL for (size_t i = 0; i < N; ++i) values[i] = arrays[i].load(at[i]);
      return term(values);
    };
  }
};

}  // namespace detail

/// Calls `finish(result, total)` with the combination of `term_for(result)(elements)` along `axes`
/// of `shape`, to which the arrays broadcast. They are read as T.
template <class T, size_t N, class Total, class Op, class TermFor, class Finish>
void fold_elements(const Shape& shape, const Dims& axes, const std::array<const Array*, N>& arrays,
                   Total identity, Op op, TermFor term_for, Finish finish) {
  // Fewer results would leave most of a team idle.
  constexpr int64_t kLeastAcross = 16;
  const Folding<N> over(shape, axes, arrays);
  if (over.results == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (detail::fold_packs<false>(over, arrays, identity, op, term_for, finish)) return;
    if (over.results >= kLeastAcross &&
        detail::fold_packs<true>(over, arrays, identity, op, term_for, finish)) {
      return;
    }
  }
  detail::ElementTerms<T, N, TermFor> terms{{}, term_for};
  for (size_t i = 0; i < N; ++i) terms.arrays[i] = Elements<T>(*arrays[i]);
  fold_each(over, identity, op, terms, finish);
}

}  // namespace umiak::cuda
