#include "umiak/kernels/cpu/indexing/traversal.h"

#include <atomic>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

/// The indices that are worth a thread.
constexpr int64_t kGrain = 32768;

/// Offsets are summed over the axes in blocks that stay in the first-level cache.
constexpr int64_t kBlock = 1024;

/// Negative unless `position` lies in [0, size). Unlike a comparison, SSE2 has this for int64.
constexpr int64_t margin(int64_t position, int64_t size) {
  return position | static_cast<int64_t>(static_cast<uint64_t>(size - 1) - position);
}

/// The bytes of both arrays that a bundle of outer positions should span.
constexpr int64_t kBundleBytes = int64_t{16} << 10;

/// Reads in order, which the processor follows. It would drop most of so many prefetches.
void sweep(const std::byte* start, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64)
    static_cast<void>(*static_cast<const volatile std::byte*>(start + at));
}

template <class Index>
int64_t margins_of(const RunStack& runs, int64_t size) {
  int64_t margins = 0;
  const int64_t step = runs.step[0];
  for (int64_t row = 0; row < (runs.stride[0] == 0 ? 1 : runs.count); ++row) {
    const Index* values = runs.row<Index>(0, row);
    if (step == 1) {
      for (int64_t i = 0; i < runs.length; ++i) margins |= margin(values[i], size);
      continue;
    }
    for (int64_t i = 0; i < (step == 0 ? 1 : runs.length); ++i) {
      margins |= margin(values[i * step], size);
    }
  }
  return margins;
}

/// Adds the offsets along one axis for the indices of a run, the first of which is number `first`.
template <class Index>
void add_offsets(const Run& run, int64_t first, const Array& table, const Selector& where, int axis,
                 int64_t* offsets) {
  const Index* values = run.operand<Index>(0);
  const int64_t size = table.shape(axis);
  const int64_t wrap = where.wraps ? size : 0;
  const auto stride = static_cast<uint64_t>(table.stride(axis));
  const auto position = [&, step = run.step[0]](int64_t i) {
    const int64_t value = values[i * step];
    return value + ((value >> 63) & wrap);
  };
  int64_t margins = 0;
  for (int64_t i = 0, length = run.length; i < length; ++i) {
    const int64_t at = position(i);
    margins |= margin(at, size);
    offsets[i] = static_cast<int64_t>(offsets[i] + at * stride);
  }
  if (margins >= 0) return;
  int64_t bad = 0;
  while (margin(position(bad), size) >= 0) ++bad;
  Check{where.op}.fail(where.error, "index ", int64_t{values[bad * run.step[0]]}, " at position ",
                       first + bad, " is out of range for axis ", axis, " of size ", size);
}

/// The offset, in elements, of each indexed row of the table.
Array offsets_of(const Array& table, const Selector& where) {
  Array offsets({{where.indices[0].size()}, DType::Int64}, Place{});
  auto* const out = offsets.data<int64_t>();
  parallel_for(offsets.size(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; block += kBlock) {
      const int64_t block_end = std::min(block + kBlock, end);
      std::fill(out + block, out + block_end, 0);
      int axis = where.axis;
      for (const Array& index : where.indices) {
        const auto add =
            index.dtype() == DType::Int64 ? add_offsets<int64_t> : add_offsets<int32_t>;
        int64_t next = block;
        Loop(index.shape(), {&index}).visit(block, block_end, [&](const Run& run) {
          add(run, next, table, where, axis, out + next);
          next += run.length;
        });
        ++axis;
      }
    }
  });
  return offsets;
}

}  // namespace

bool all_below(const Array& index, int64_t size) {
  std::atomic<bool> fits{true};
  const auto margins = index.dtype() == DType::Int64 ? margins_of<int64_t> : margins_of<int32_t>;
  const Loop loop(index.shape(), {&index});
  parallel_for(index.size(), kGrain, [&](int64_t begin, int64_t end) {
    loop.visit_stacks(begin, end, [&](const RunStack& runs) {
      if (margins(runs, size) < 0) fits = false;
    });
  });
  return fits;
}

Traversal::Traversal(const Array& table, const Selector& where, const Array& packed) {
  const Array& index = where.indices[0];
  const bool usable_as_is = where.indices.size() == 1 && index.dtype() == DType::Int64 &&
                            index.is_contiguous() && all_below(index, table.shape(where.axis));
  positions_ = usable_as_is ? index : offsets_of(table, where);
  rows_.positions = positions_.data<int64_t>();
  rows_.count = index.size();
  rows_.scale = table.item_size() * (usable_as_is ? table.stride(where.axis) : 1);

  const Array flat = copies().reshape(
      packed, packed.shape().splice(where.axis, where.axis + index.rank(), {index.size()}));
  rows_.packed_stride = flat.stride(where.axis) * flat.item_size();

  // The other axes are the same in both. A row is as many of the last ones as are evenly spaced.
  Shape others = flat.shape().erase(where.axis);
  const Dims table_strides = table.strides().splice(where.axis, where.end_axis(), {});
  const Dims packed_strides = flat.strides().erase(where.axis);
  for (int axis = others.rank() - 1; axis >= where.axis; --axis) {
    if (others[axis] == 1) continue;
    if (rows_.width == 1) {
      rows_.table_step = table_strides[axis];
      rows_.packed_step = packed_strides[axis];
    }
    if (table_strides[axis] != rows_.table_step * rows_.width ||
        packed_strides[axis] != rows_.packed_step * rows_.width) {
      break;
    }
    rows_.width *= std::exchange(others[axis], 1);
  }
  table_outer_ = table.strided(others, table_strides);
  packed_outer_ = flat.strided(others, packed_strides);
  rows_.table = table.data();
  rows_.packed = flat.data();
}

void Traversal::visit(int64_t begin, int64_t end, FunctionRef<void(const Rows&)> body) const {
  if (begin >= end || rows_.width == 0) return;
  const int64_t count = rows_.count;
  const int64_t item_size = table_outer_.item_size();
  Rows rows = rows_;
  int64_t first = begin % count;
  int64_t left = end - begin;
  const Loop outer(table_outer_.shape(), {&table_outer_, &packed_outer_});
  outer.visit(begin / count, (end + count - 1) / count, [&](const Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      rows.table = run.data[0] + i * run.step[0] * item_size;
      rows.packed = run.data[1] + i * run.step[1] * item_size + first * rows.packed_stride;
      rows.positions = rows_.positions + first;
      rows.count = std::min(count - first, left);
      body(rows);
      left -= rows.count;
      first = 0;
    }
  });
}

void Traversal::visit_bundles(FunctionRef<void(const Rows&)> body) const {
  const int64_t item_size = table_outer_.item_size();
  const Loop outer(table_outer_.shape(), {&table_outer_, &packed_outer_});
  outer.visit_parallel(grain_for(kGrain, rows_.count), [&](const Run& run) {
    Rows rows = rows_;
    rows.table_step = run.step[0];
    rows.packed_step = run.step[1];
    const int64_t span = (std::abs(run.step[0]) + std::abs(run.step[1])) * item_size;
    const int64_t bundle = std::max(grain_for(kBundleBytes, span), kLeastBundle);
    for (int64_t first = 0; first < run.length; first += bundle) {
      rows.table = run.data[0] + first * run.step[0] * item_size;
      rows.packed = run.data[1] + first * run.step[1] * item_size;
      rows.width = std::min(bundle, run.length - first);
      // The indices would have each line fetched alone, in an order that nothing foresees.
      if (span * bundle <= kBundleBytes && rows.count * 64 >= span) {
        sweep(rows.table, (rows.width - 1) * run.step[0] * item_size);
        sweep(rows.packed, (rows.width - 1) * run.step[1] * item_size);
      }
      body(rows);
    }
  });
}

}  // namespace umiak::cpu
