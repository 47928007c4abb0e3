#include "umiak/kernels/cuda/sorting.h"

namespace umiak::cuda {
namespace {

/// Sorts by each column in turn, from the last.
template <class Key>
Array sorted_rows(const Array& x) {
  const int64_t width = x.shape(1);
  Array order = first_order<Key>(x.shape(0));
  for (int64_t column = width - 1; column >= 0; --column) {
    order =
        reorder(order, 8 * sizeof(Key), [=, keys = Keys<Key>(x, false)] UMIAK_DEVICE(int64_t row) {
          return keys[row * width + column];
        });
  }
  return order;
}

/// Ids seldom span 32 bits, and a sort takes a pass for every eight, over keys of twice the size.
Array sorted_ids(const Array& x) {
  const Array ids = x.select(1, 0);
  const auto lowest = static_cast<uint64_t>(extreme_of(Reduction::Min, ids));
  const uint64_t range = static_cast<uint64_t>(extreme_of(Reduction::Max, ids)) - lowest;
  const auto bits = static_cast<int>(std::bit_width(range | 1U));
  return reorder((bits <= 32 ? first_order<uint32_t> : first_order<uint64_t>)(x.size()), bits,
                 [=, id = pointer<uint64_t>(x)] UMIAK_DEVICE(int64_t i) { return id[i] - lowest; });
}

/// Writes 1 for each sorted row that differs from the one before, and 0 for the others.
template <class T>
void mark_starts(const Array& x, const Integers& order, const Array& marks) {
  launch(x.shape(0), [=, width = x.shape(1), elements = Elements<T>(x),
                      out = pointer<int64_t>(marks)] UMIAK_DEVICE(int64_t i) {
    bool differs = i == 0;
    for (int64_t j = 0; j < width && !differs; ++j) {
      differs = elements.load(order[i] * width + j) != elements.load(order[i - 1] * width + j);
    }
    out[i] = differs ? 1 : 0;
  });
}

RowGroups group_rows(const Array& given) {
  const int64_t count = given.shape(0);
  const auto vector = [](int64_t size) { return fresh({size}, DType::Int64); };
  if (count == 0) return {vector(0), vector(0), vector(0)};
  const Array x = kernels().contiguous(given);
  const bool are_many_ids = x.dtype() == DType::Int64 && x.shape(1) == 1 && count >= kFullLoad / 8;
  const Array sorted = (are_many_ids         ? sorted_ids
                        : x.item_size() == 8 ? sorted_rows<uint64_t>
                                             : sorted_rows<uint32_t>)(x);
  const Integers order(sorted);
  const Array numbers = vector(count);
  (is_floating(x.dtype()) ? mark_starts<double> : mark_starts<int64_t>)(x, order, numbers);
  library::accumulate(numbers);

  const int64_t distinct = last_of(numbers);
  RowGroups groups{vector(distinct), vector(count), vector(distinct)};
  const int64_t* number = pointer<int64_t>(numbers);
  auto* first = pointer<int64_t>(groups.first);
  auto* inverse = pointer<int64_t>(groups.inverse);
  auto* counts = pointer<int64_t>(groups.counts);
  launch(count, [=] UMIAK_DEVICE(int64_t i) {
    const int64_t group = number[i] - 1;
    inverse[order[i]] = group;
    if (i > 0 && number[i - 1] == number[i]) return;
    first[group] = order[i];
    counts[group] = first_failing(i, count, [&](int64_t j) { return number[j] == number[i]; }) - i;
  });
  return groups;
}

template <class Key>
void search_as(const Array& sorted, const Array& values, bool right, const Array& out) {
  launch(out.size(),
         [=, length = sorted.shape(1), width = out.shape(1), rows = Keys<Key>(sorted, false),
          sought = Keys<Key>(values, false), to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t i) {
           const int64_t start = i / width * length;
           const Key key = sought[i];
           to[i] = first_failing(0, length, [&](int64_t j) {
             return right ? rows[start + j] <= key : rows[start + j] < key;
           });
         });
}

void searchsorted(const Array& sorted, const Array& values, bool right, const Array& out) {
  (sorted.item_size() == 8 ? search_as<uint64_t>
                           : search_as<uint32_t>)(kernels().contiguous(sorted),
                                                  kernels().contiguous(values), right, out);
}

Array bincount(const Array& x, const Array* weights, int64_t min_length) {
  const Check check{"bincount"};
  const int64_t lowest = extreme_of(Reduction::Min, x);
  const int64_t highest = std::max(extreme_of(Reduction::Max, x), min_length - 1);
  check.value(lowest >= 0, "x must not be negative, got ", lowest);
  check.value(highest < INT64_MAX, "the number of bins overflows 64 bits");

  Array terms = weights != nullptr ? *weights : fresh({}, DType::Int64);
  if (weights == nullptr) kernels().fill(1, terms);
  Array out = kernels().zeros({{highest + 1}, terms.dtype()}, here());
  kernels().scatter(out, {check.op, 0, {&x, 1}}, terms.broadcast_to(x.shape()), Combine::Add);
  return out;
}

}  // namespace

void install(SortingKernels& table) {
  table.flat_nonzero.function = flat_nonzero;
  table.nonzero.function = nonzero;
  table.top_k.function = top_k;
  table.searchsorted.function = searchsorted;
  table.group_rows.function = group_rows;
  table.bincount.function = bincount;
}

}  // namespace umiak::cuda
