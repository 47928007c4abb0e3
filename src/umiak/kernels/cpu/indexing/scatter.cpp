#include <numeric>
#include <vector>

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/computed_rows.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/indexing/along.h"
#include "umiak/kernels/cpu/indexing/indexing.h"
#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/loops/share.h"
#include "umiak/kernels/cpu/loops/staged.h"
#include "umiak/kernels/cpu/sparse/products.h"
#include "umiak/kernels/cpu/sparse/sorted_edges.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/indexing/scatter.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/indexing/row_copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The bytes of updates that are worth a thread. A row costs as much as 16 bytes, at least.
constexpr int64_t kGrainBytes = int64_t{256} << 10;

/// Shares are made of blocks of 2^9 bytes, so that threads seldom write to one cache line.
constexpr int kShareBlockBits = 9;

/// Rows of up to so many elements that all get one value are copied from a row of that value.
constexpr int64_t kLongestFill = 1 << 16;

/// A graph that sends fewer elements is not worth sorting.
constexpr int64_t kLeastSorted = 1 << 18;

// An action combines one row into another, and says whether its rows may span cache lines.

template <class Copy>
struct AssignGapless {
  static constexpr bool kLong = std::is_same_v<Copy, LinesCopy>;
  static HWY_INLINE void row(const Rows& /*rows*/, std::byte* to, const std::byte* from,
                             int64_t bytes) {
    Copy::row(to, from, bytes);
  }
};

template <class T>
struct AddGapless {
  static constexpr bool kLong = true;
  static HWY_INLINE void row(const Rows& rows, std::byte* to, const std::byte* from,
                             int64_t /*bytes*/) {
    auto* total = reinterpret_cast<T*>(to);
    for_vectors<T>(rows.width, [&](auto at) HWY_ATTR {
      at.store(hn::Add(at.load(total), at.load(reinterpret_cast<const T*>(from))), total);
    });
  }
};

template <class T>
struct AddElement {
  static constexpr bool kLong = false;
  static HWY_INLINE void row(const Rows& /*rows*/, std::byte* to, const std::byte* from,
                             int64_t /*bytes*/) {
    *reinterpret_cast<T*>(to) += *reinterpret_cast<const T*>(from);
  }
};

template <class T, Combine kHow>
HWY_INLINE T combined(T own, T update) {
  if constexpr (kHow == Combine::Assign) {
    return update;
  } else if constexpr (kHow == Combine::Max || kHow == Combine::Min) {
    return Choosing<kHow == Combine::Max>::scalars(own, update);
  } else if constexpr (std::is_integral_v<T>) {
    // Unsigned, so that overflow wraps.
    const auto a = static_cast<uint64_t>(own);
    const auto b = static_cast<uint64_t>(update);
    return static_cast<T>(kHow == Combine::Add ? a + b : a * b);
  } else {
    return kHow == Combine::Add ? own + update : own * update;
  }
}

/// Any rows, element by element.
template <class T, Combine kHow>
void scatter_strided(Rows rows, std::span<const uint32_t> picks, int64_t /*row_bytes*/) {
  for (const uint32_t pick : picks) {
    auto* own = reinterpret_cast<T*>(rows.table + rows.positions[pick] * rows.scale);
    const auto* update = reinterpret_cast<const T*>(rows.packed + pick * rows.packed_stride);
#pragma GCC unroll 4
    for (int64_t j = 0; j < rows.width; ++j, own += rows.table_step, update += rows.packed_step) {
      *own = combined<T, kHow>(*own, *update);
    }
  }
}

/// Combines the rows whose numbers are `picks`.
using RowScatter = void (*)(Rows rows, std::span<const uint32_t> picks, int64_t row_bytes);

template <class Action>
void scatter_picked(Rows rows, std::span<const uint32_t> picks, int64_t row_bytes) {
  const auto target = [&](int64_t i) { return rows.table + rows.positions[picks[i]] * rows.scale; };
  const auto update = [&](int64_t i) { return rows.packed + picks[i] * rows.packed_stride; };
  const int64_t ahead = prefetch_distance(row_bytes);
  const int64_t last = std::ssize(picks) - 1;
  for (int64_t i = 0; i <= std::min(ahead, last); ++i) prefetch_row<true>(target(i), row_bytes);
  for_each_staged(
      last + 1,
      [&](int64_t i) {
        const int64_t later = std::min(i + ahead, last);
        if constexpr (Action::kLong) {
          prefetch_row<true>(target(later), row_bytes);
          prefetch_row(update(later), row_bytes);
        } else {
          __builtin_prefetch(target(later), 1);
        }
        return std::pair(target(i), update(i));
      },
      [&](std::pair<std::byte*, std::byte*> row)
          HWY_ATTR { Action::row(rows, row.first, row.second, row_bytes); });
}

template <class T>
RowScatter arithmetic_for(const Rows& rows, Combine combine) {
  if (combine == Combine::Multiply) return scatter_strided<T, Combine::Multiply>;
  if constexpr (!ComplexElement<T>) {
    if (combine == Combine::Max) return scatter_strided<T, Combine::Max>;
    if (combine == Combine::Min) return scatter_strided<T, Combine::Min>;
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (rows.width == 1) return scatter_picked<AddElement<T>>;
    if (rows.is_gapless()) return scatter_picked<AddGapless<T>>;
  }
  return scatter_strided<T, Combine::Add>;
}

RowScatter scatter_for(const Rows& rows, DType dtype, Combine combine) {
  if (combine != Combine::Assign) {
    return visit_dtype(dtype, [&]<class T>() { return arithmetic_for<Compute<T>>(rows, combine); });
  }
  if (rows.is_gapless()) {
    return visit_row_copy(rows.width * item_size(dtype), []<class Copy>() -> RowScatter {
      return scatter_picked<AssignGapless<Copy>>;
    });
  }
  return visit_size(item_size(dtype),
                    []<class T>() -> RowScatter { return scatter_strided<T, Combine::Assign>; });
}

void scatter_share(Rows rows, Share share, RowScatter scatter_rows, int64_t row_bytes) {
  Picker picker(share, rows.scale, kShareBlockBits);
  for (int64_t left = rows.count; left > 0; left -= Picker::kBatch) {
    const int64_t batch = std::min(left, Picker::kBatch);
    scatter_rows(rows, picker.pick(rows.positions, batch), row_bytes);
    rows.positions += batch;
    rows.packed += batch * rows.packed_stride;
  }
}

void scatter(const Array& target, const Selector& where, const Array& updates, Combine combine) {
  if (is_half(target.dtype()) && combine != Combine::Assign) {
    // Rounding after each of many updates would soon lose them altogether.
    const Array wide = copies().copy_of(target, DType::Float32);
    scatter(wide, where, copies().copy_of(updates, DType::Float32), combine);
    return copies().copy(wide, target);
  }
  const Shape row = updates.shape().slice(where.axis + where.shape().rank(), updates.rank());
  if (const int64_t width = updates.size() > 0 ? element_count(row) : 0;
      width > 1 && width <= kLongestFill &&
      std::ranges::count(updates.strides(), 0) == updates.rank()) {
    const Array one = copies().copy_of(updates.strided(row, Dims::filled(row.rank(), 0)));
    return scatter(target, where, one.broadcast_to(updates.shape()), combine);
  }
  if (scatter_along(target, where, updates, combine)) return;
  const Traversal traversal(target, where, updates);
  if (updates.size() == 0) return;
  if (traversal.has_bundles()) {
    return traversal.visit_bundles([&](const Rows& rows) {
      scatter_share(rows, {}, scatter_for(rows, target.dtype(), combine),
                    rows.width * target.item_size());
    });
  }
  const RowScatter scatter_rows = scatter_for(traversal.rows(), target.dtype(), combine);
  const int64_t count = traversal.rows().count;
  const int64_t outer = traversal.outer_size();
  const int64_t row_bytes = traversal.rows().width * target.item_size();
  const auto run = [&](int64_t begin, int64_t end, Share share) {
    traversal.visit(begin * count, end * count,
                    [&](const Rows& rows) { scatter_share(rows, share, scatter_rows, row_bytes); });
  };

  // Outer positions never meet, so where there are enough they divide the work for nothing.
  const int64_t grain = grain_for(kGrainBytes, std::max<int64_t>(row_bytes, 16));
  const int64_t shares = std::clamp<int64_t>(outer * count / grain, 1, thread_count());
  if (outer >= 4 * shares) {
    parallel_for(outer, grain_for(grain, count),
                 [&](int64_t begin, int64_t end) { run(begin, end, {}); });
  } else {
    for_shares(shares, [&](Share share) { run(0, outer, share); });
  }
}

template <class T, bool kWeighted>
HWY_FLATTEN void send_share(Rows from, const T* weights, Rows to, Share share) {
  const int64_t row_bytes = to.width * static_cast<int64_t>(sizeof(T));
  const auto ahead = static_cast<size_t>(prefetch_distance(2 * row_bytes));
  Picker picker(share, to.scale, kShareBlockBits);
  for (int64_t first = 0; first < to.count; first += Picker::kBatch) {
    const auto picks =
        picker.pick(to.positions + first, std::min(Picker::kBatch, to.count - first));
    const auto row = [&](const Rows& rows, size_t i) {
      return reinterpret_cast<T*>(rows.table + rows.positions[first + picks[i]] * rows.scale);
    };
    for_each_staged(
        std::ssize(picks),
        [&](size_t i) {
          const size_t later = std::min(i + ahead, picks.size() - 1);
          prefetch_row(row(from, later), row_bytes);
          prefetch_row<true>(row(to, later), row_bytes);
          return std::tuple(row(from, i), kWeighted ? weights[first + picks[i]] : 1, row(to, i));
        },
        [&](const std::tuple<T*, T, T*>& edge) HWY_ATTR {
          for_vectors<T>(to.width, [&](auto at) HWY_ATTR {
            const auto [source, weight, total] = edge;
            const Vector<T> term = kWeighted ? at.load(source) * splat(weight) : at.load(source);
            at.store(at.load(total) + term, total);
          });
        });
  }
}

template <class T>
void send_as(const Rows& from, const Array* weights, const Rows& to) {
  const Array factors = weights != nullptr ? copies().contiguous(*weights) : Array();
  const auto run = weights != nullptr ? send_share<T, true> : send_share<T, false>;
  const int64_t grain = grain_for(kGrainBytes, std::max<int64_t>(to.width * sizeof(T), 16));
  for_shares(to.count / grain, [&](Share share) { run(from, factors.data<T>(), to, share); });
}

/// The elements of a vector at the positions in `order`, or all of them if that has no data.
Array in_order(const Array& x, const Array& order) {
  if (!order.has_data()) return copies().contiguous(x);
  Array out(x.spec(), Place{});
  backend_for({}).gather(x, {"send", 0, {&order, 1}}, out);
  return out;
}

void send(const Array& x, const Selector& from, const Array* weights, const Selector& to,
          const Array& target) {
  const Array dense = copies().contiguous(x);
  // The rows between the two exist only as a shape.
  const Array between = dense.strided({to.shape()[0], x.shape(1)}, {0, 1});
  if (between.size() >= kLeastSorted && x.shape(1) >= kLanes<float> &&
      to.shape()[0] >= target.shape(0)) {
    const auto check = [&] { Traversal(dense, from, between), Traversal(target, to, between); };
    if (const SortedEdges edges = sorted_edges(from, x.shape(0), to, target.shape(0), check)) {
      const Array factors = weights != nullptr ? in_order(*weights, edges->order) : Array();
      return add_product_in_order(edges->pattern, weights != nullptr ? &factors : nullptr, dense,
                                  target);
    }
  }
  const Traversal sources(dense, from, between);
  const Traversal targets(target, to, between);
  if (between.size() == 0) return;
  (x.dtype() == DType::Float32 ? send_as<float> : send_as<double>)(sources.rows(), weights,
                                                                   targets.rows());
}

}  // namespace

void scatter_in_batches(const Array& target, const Selector& where, const ComputedRows& updates,
                        Combine combine) {
  const Shape& shape = updates.spec.shape;
  const Traversal traversal(target, where,
                            {nullptr, nullptr, updates.spec, contiguous_strides(shape)});
  const Rows& all = traversal.rows();
  const RowScatter scatter_rows = scatter_for(all, target.dtype(), combine);
  const int64_t row_bytes = all.width * target.item_size();
  std::vector<uint32_t> in_order(static_cast<size_t>(updates.batch));
  std::iota(in_order.begin(), in_order.end(), 0);

  for_shares(all.count / grain_for(kGrainBytes, row_bytes), [&](Share share) {
    const ComputedRows::Reader read = updates.open();
    std::vector<int64_t> numbers;
    std::vector<int64_t> positions;
    const auto flush = [&] {
      Rows rows = all;
      rows.packed = const_cast<std::byte*>(read(numbers));
      rows.positions = positions.data();
      scatter_rows(rows, std::span(in_order).first(numbers.size()), row_bytes);
      numbers.clear();
      positions.clear();
    };
    Picker picker(share, all.scale, kShareBlockBits);
    for (int64_t first = 0; first < all.count; first += Picker::kBatch) {
      for (const uint32_t pick :
           picker.pick(all.positions + first, std::min(Picker::kBatch, all.count - first))) {
        numbers.push_back(first + pick);
        positions.push_back(all.positions[first + pick]);
        if (numbers.size() == in_order.size()) flush();
      }
    }
    if (!numbers.empty()) flush();
  });
}

void install_scatter_kernel(IndexingKernels& table) {
  table.scatter.function = scatter;
  table.send.function = send;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_scatter_kernel);
HWY_EXPORT(scatter_in_batches);

void scatter_computed(const Array& target, const Selector& where, const ComputedRows& updates,
                      Combine combine) {
  HWY_DYNAMIC_DISPATCH(scatter_in_batches)(target, where, updates, combine);
}

void install_scatter(IndexingKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_scatter_kernel)(table);
}

}  // namespace umiak::cpu
#endif
