#include "umiak/kernels/cpu/loops/fold.h"

#include <algorithm>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;
/// The most elements of a row that make one partial result.
constexpr int64_t kRowChunk = 1 << 14;
/// The same for a column.
constexpr int64_t kColumnChunk = 128;
/// The most columns in a panel.
constexpr int64_t kPanelWidth = 2048;

int64_t chunks_of(int64_t length, int64_t chunk) {
  return std::max<int64_t>((length + chunk - 1) / chunk, 1);
}

bool has_rows(const Array& x) { return x.shape(2) == 1 && (x.stride(1) == 1 || x.shape(1) <= 1); }
bool has_columns(const Array& x) { return x.shape(2) > 1 && x.stride(2) == 1; }

/// `x` as [outer, length, inner], with either rows or columns whose elements are adjacent.
Array with_unit_step(const Array& x, Shape sizes) {
  if (sizes[1] == 1) sizes = {1, 1, sizes[0] * sizes[2]};  // Short columns fill the vectors.
  if (const std::optional<Array> view = x.reshape(sizes)) {
    if (has_rows(*view) || has_columns(*view)) return *view;
    // With one side of size 1, the results lie in the same order if the sides change places.
    if (sizes[0] == 1 || sizes[2] == 1) {
      Array turned = view->permute({2, 1, 0});
      if (has_rows(turned) || has_columns(turned)) return turned;
    }
  }
  return copies().contiguous(x).strided(sizes, contiguous_strides(sizes));
}

void fold_rows(const Folding& folding, const Array& x, int64_t chunks, const Array& out) {
  const int64_t length = x.shape(1);
  const auto fold = [&](int64_t row, int64_t count, int64_t chunk) {
    const int64_t start = chunk * kRowChunk;
    folding.elements({true, x.data() + (row * x.stride(0) + start) * x.item_size(),
                      out.data() + (row * chunks + chunk) * out.item_size(), count,
                      std::min(kRowChunk, length - start), x.stride(0), chunks, folding.parameter});
  };
  parallel_for(x.shape(0) * chunks, grain_for(kGrain, std::min(length, kRowChunk)),
               [&](int64_t begin, int64_t end) {
                 if (chunks == 1) return fold(begin, end - begin, 0);
                 for (int64_t task = begin; task < end; ++task) {
                   fold(task / chunks, 1, task % chunks);
                 }
               });
}

void fold_columns(const Folding& folding, const Array& x, int64_t chunks, const Array& out) {
  const int64_t length = x.shape(1);
  const int64_t width = x.shape(2);
  const int64_t panels = chunks_of(width, kPanelWidth);
  const int64_t cost = std::min(length, kColumnChunk) * std::min(width, kPanelWidth);
  parallel_for(x.shape(0) * chunks * panels, grain_for(kGrain, cost),
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t column = task % panels * kPanelWidth;
                   const int64_t band = task / panels;
                   const int64_t row = band % chunks * kColumnChunk;
                   const int64_t offset = band / chunks * x.stride(0) + row * x.stride(1) + column;
                   folding.elements({false, x.data() + offset * x.item_size(),
                                     out.data() + (band * width + column) * out.item_size(),
                                     std::min(kPanelWidth, width - column),
                                     std::min(kColumnChunk, length - row), x.stride(1), 1,
                                     folding.parameter});
                 }
               });
}

/// Folds the adjacent axes [first, last).
void fold_span(const Folding& folding, const Array& x, int first, int last, const Array& out) {
  const Array view = with_unit_step(x, split_around(x.shape(), first, last));
  const bool rows = has_rows(view);
  const int64_t chunks = chunks_of(view.shape(1), rows ? kRowChunk : kColumnChunk);
  const Array target =
      chunks == 1 ? out : Array({view.shape().replace(1, chunks), out.dtype()}, out.place());
  if (rows) {
    fold_rows(folding, view, chunks, target);
  } else {
    fold_columns(folding, view, chunks, target);
  }
  if (chunks > 1) fold_span({folding.partials, folding.partials}, target, 1, 2, out);
}

}  // namespace

Shape split_around(const Shape& shape, int first, int last) {
  Shape sizes{1, 1, 1};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    sizes[(axis >= first ? 1 : 0) + (axis >= last ? 1 : 0)] *= shape[axis];
  }
  return sizes;
}

int64_t folded_count(const Shape& shape, const Dims& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= shape[static_cast<int>(axis)];
  return count;
}

void fold_axes(const Folding& folding, const Array& x, const Dims& axes, const Array& out) {
  if (out.size() == 0) return;
  if (out.size() == 1 && !x.is_contiguous()) {
    // With one result the order is free, so take that of memory.
    Dims order;
    for (int axis = 0; axis < x.rank(); ++axis) order.push_back(axis);
    std::ranges::stable_sort(order, std::greater{},
                             [&](int64_t axis) { return x.stride(static_cast<int>(axis)); });
    return fold_span(folding, x.permute(order), 0, x.rank(), out);
  }

  // The innermost span of folded axes goes first. An axis of size 1 may count as folded.
  const auto folded = [&](int axis) { return axes.contains(axis) && x.shape(axis) != 1; };
  int last = x.rank();
  while (last > 0 && !folded(last - 1)) --last;
  int first = last;
  while (first > 0 && (folded(first - 1) || x.shape(first - 1) == 1)) --first;
  Dims rest;
  for (int axis = 0; axis < first; ++axis) {
    if (folded(axis)) rest.push_back(axis);
  }
  if (rest.empty()) return fold_span(folding, x, first, last, out);

  const Array partial({x.shape().splice(first, last, {}), out.dtype()}, out.place());
  if (partial.size() > 0) fold_span(folding, x, first, last, partial);
  fold_axes({folding.partials, folding.partials}, partial, rest, out);
}

}  // namespace umiak::cpu
