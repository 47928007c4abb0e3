// A few of many are found by a tournament. Each node of a tree holds the best key below it, and the
// best k of a level are children of the best k of the level above. Anything else is sorted.

#include <vector>

#include "umiak/kernels/cuda/sorting.h"
#include "umiak/kernels/cuda/walk.h"

namespace umiak::cuda {
namespace {

constexpr int64_t kChildren = 32;

/// Sorting an element costs about as much as this many comparisons.
constexpr int64_t kSortingCost = 256;

/// The lower one is better. Nodes cover ranges, so their order settles ties as positions would.
template <class Key>
struct alignas(2 * sizeof(Key)) Entry {
  Key key;
  Key node;

  static constexpr Entry none() { return {~Key{0}, ~Key{0}}; }

  friend constexpr bool operator<(Entry a, Entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.node < b.node));
  }
};

/// One level of every row's tree. The lowest is the elements themselves.
template <class Key>
struct Level {
  Keys<Key> elements;
  const Entry<Key>* nodes;
  int64_t size;

  UMIAK_DEVICE Entry<Key> at(int64_t row, int64_t node) const {
    if (node >= size) return Entry<Key>::none();
    if (nodes != nullptr) return nodes[row * size + node];
    return {elements[row * size + node], static_cast<Key>(node)};
  }
};

/// Writes a level whose nodes each have the best key of `children` nodes of `below`.
template <class Key>
void play(const Level<Key>& below, int64_t rows, int64_t children, Entry<Key>* above) {
  const Divisor size(divide_up(below.size, children));
  launch_teams(rows * size.value(), team_for(children, kReadAhead),
               [=] UMIAK_DEVICE(int64_t item, Team team) {
                 const auto [row, node] = size.divide(item);
                 const Key best = team.fold(
                     children, ~Key{0}, [](Key a, Key b) { return a < b ? a : b; },
                     [&, row = row, first = node * children](int64_t i) {
                       return below.at(row, first + i).key;
                     });
                 if (team.lane == 0) above[item] = {best, static_cast<Key>(node)};
               });
}

/// Calls `win(row, rank, node, team)` for the best `k` of each row's `count` entries. An entry's
/// rank is the number of those that are better.
template <class Key, class Win>
void rank_entries(const Entry<Key>* entries, int64_t rows, int64_t count, int64_t k, Win win) {
  const Divisor per_row(count);
  const int size = std::min(team_for(count, rows * count < kFullLoad / 8 ? 8 : 32), kWarp);
  launch_teams(rows * count, size, [=] UMIAK_DEVICE(int64_t item, Team team) {
    const int64_t row = per_row.divide(item).quotient;
    const Entry<Key>* rivals = entries + row * count;
    const Entry<Key> own = entries[item];
    const int rank = team.fold(
        count, 0, [](int a, int b) { return a + b; },
        [&](int64_t i) { return rivals[i] < own ? 1 : 0; });
    if (rank < k) win(row, rank, static_cast<int64_t>(own.node), team);
  });
}

/// Copies a chosen element to its place among the results.
class Prizes {
 public:
  Prizes(const Array& x, const Array& values, const Array& positions)
      : from_(pointer(x)),
        to_(pointer(values)),
        positions_(pointer<int64_t>(positions)),
        item_size_(x.item_size()),
        length_(x.shape().back()),
        k_(values.shape().back()) {}

  UMIAK_DEVICE void operator()(int64_t row, int64_t rank, int64_t position, Team team = {}) const {
    if (team.lane != 0) return;
    const int64_t to = row * k_ + rank;
    const int64_t from = row * length_ + position;
    positions_[to] = position;
    if (item_size_ == 4) return move<uint32_t>(from, to);
    if (item_size_ == 8) return move<uint64_t>(from, to);
    item_size_ == 2 ? move<uint16_t>(from, to) : move<uint8_t>(from, to);
  }

 private:
  template <class Word>
  UMIAK_DEVICE void move(int64_t from, int64_t to) const {
    reinterpret_cast<Word*>(to_)[to] = reinterpret_cast<const Word*>(from_)[from];
  }

  const std::byte* from_;
  std::byte* to_;
  int64_t* positions_;
  int64_t item_size_;
  int64_t length_;
  int64_t k_;
};

template <class Key>
void hold_tournament(const Keys<Key>& keys, int64_t rows, int64_t length, int64_t k,
                     const Prizes& prizes) {
  std::vector<Array> kept;
  const auto room = [&](int64_t size) {
    return pointer<Entry<Key>>(kept.emplace_back(room_for<Entry<Key>>(rows * size)));
  };
  const int64_t most = k * kChildren;
  std::vector<Level<Key>> levels{{keys, nullptr, length}};
  do {
    const int64_t children = levels.back().size > most ? kChildren : 1;
    const int64_t size = divide_up(levels.back().size, children);
    Entry<Key>* nodes = room(size);
    play(levels.back(), rows, children, nodes);
    if (children == 1) levels.pop_back();
    levels.push_back({keys, nodes, size});
  } while (levels.back().size > most);

  const Entry<Key>* entries = levels.back().nodes;
  int64_t count = levels.back().size;
  for (levels.pop_back(); !levels.empty(); levels.pop_back()) {
    Entry<Key>* next = room(most);
    rank_entries(entries, rows, count, k,
                 [=, below = levels.back()] UMIAK_DEVICE(int64_t row, int64_t rank, int64_t node,
                                                         Team team) {
                   for (int64_t i = team.lane; i < kChildren; i += team.size) {
                     next[row * most + rank * kChildren + i] = below.at(row, node * kChildren + i);
                   }
                 });
    entries = next;
    count = most;
  }
  rank_entries(entries, rows, count, k, prizes);
}

/// Each row is sorted by one block, which reads and writes it once.
void sort_short_rows(const Keys<uint32_t>& keys, int64_t rows, int64_t length, int64_t k,
                     const Prizes& prizes) {
  const Array lines = fresh({rows, length}, DType::Int32);
  auto* words = pointer<uint32_t>(lines);
  launch(lines.size(), [=] UMIAK_DEVICE(int64_t i) { words[i] = keys[i]; });
  library::order_lines(lines);
  launch(rows * k, [=, chosen = Divisor(k)] UMIAK_DEVICE(int64_t item) {
    const auto [row, rank] = chosen.divide(item);
    prizes(row, rank, words[row * length + rank]);
  });
}

template <class Key>
void sort_all(const Keys<Key>& keys, int64_t rows, int64_t length, int64_t k,
              const Prizes& prizes) {
  const Divisor per_row(length);
  Array order = reorder(first_order<Key>(rows * length), 8 * sizeof(Key),
                        [=] UMIAK_DEVICE(int64_t i) { return keys[i]; });
  if (rows > 1) {
    order = reorder(order, static_cast<int>(std::bit_width(static_cast<uint64_t>(rows - 1))),
                    [=] UMIAK_DEVICE(int64_t i) { return per_row.divide(i).quotient; });
  }
  launch(rows * k, [=, chosen = Divisor(k), sorted = Integers(order)] UMIAK_DEVICE(int64_t item) {
    const auto [row, rank] = chosen.divide(item);
    prizes(row, rank, sorted[row * length + rank] - row * length);
  });
}

template <class Key>
void select(const Array& x, bool descending, const Array& values, const Array& positions) {
  const int64_t length = x.shape().back();
  const int64_t k = values.shape().back();
  const int64_t finalists = std::min(length, k * kChildren);
  auto run = sort_all<Key>;
  if constexpr (sizeof(Key) == 4) {
    if (length <= library::kLongestLine) run = sort_short_rows;
  }
  if (finalists / kSortingCost <= length / finalists) run = hold_tournament<Key>;
  run(Keys<Key>(x, descending), x.size() / length, length, k, Prizes(x, values, positions));
}

}  // namespace

void top_k(const Array& x, bool descending, const Array& values, const Array& positions) {
  if (values.size() == 0) return;
  const bool wide = x.item_size() == 8 || x.shape().back() > INT32_MAX;
  (wide ? select<uint64_t> : select<uint32_t>)(kernels().contiguous(x), descending, values,
                                               positions);
}

}  // namespace umiak::cuda
