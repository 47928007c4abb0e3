#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/indexing/along.h"
#include "umiak/kernels/cpu/indexing/indexing.h"
#include "umiak/kernels/cpu/indexing/traversal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/indexing/gather.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/indexing/row_copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The bytes of output that are worth a thread. A row costs as much as 16 bytes, at least.
constexpr int64_t kGrainBytes = int64_t{128} << 10;

/// Rows from a table that the second-level cache holds gain nothing by a prefetch.
constexpr int64_t kPrefetchBytes = int64_t{1} << 20;

/// A stretch this long stays in the first- or second-level cache while it is gathered from.
constexpr int64_t kSweepBytes = int64_t{256} << 10;

/// With fewer indices than this, the step to the next outer position costs more than they do.
constexpr int64_t kFewIndices = 128;

using RowGather = void (*)(Rows rows, int64_t row_bytes, bool prefetch);

template <class Copy>
void gather_gapless(Rows rows, int64_t row_bytes, bool prefetch) {
  const auto source = [&](int64_t i) { return rows.table + rows.positions[i] * rows.scale; };
  const int64_t ahead = prefetch_distance(row_bytes);
  for (int64_t i = 0; prefetch && i < std::min(ahead, rows.count); ++i) {
    prefetch_row(source(i), row_bytes);
  }
  int64_t i = 0;
  for (; prefetch && i + ahead < rows.count; ++i) {
    prefetch_row(source(i + ahead), row_bytes);
    Copy::row(rows.packed + i * rows.packed_stride, source(i), row_bytes);
  }
#pragma GCC unroll 4
  for (; i < rows.count; ++i) Copy::row(rows.packed + i * rows.packed_stride, source(i), row_bytes);
}

template <class T>
void gather_strided(Rows rows, int64_t /*row_bytes*/, bool /*prefetch*/) {
  for (int64_t i = 0; i < rows.count; ++i) {
    const auto* from = reinterpret_cast<const T*>(rows.table + rows.positions[i] * rows.scale);
    auto* to = reinterpret_cast<T*>(rows.packed + i * rows.packed_stride);
#pragma GCC unroll 4
    for (int64_t j = 0; j < rows.width; ++j) to[j * rows.packed_step] = from[j * rows.table_step];
  }
}

/// Gathers from a stretch of `bytes`, and meanwhile fetches the one after it, a few lines at a
/// time.
void gather_sweeping(Rows rows, int64_t row_bytes, RowGather gather_rows, int64_t bytes) {
  constexpr int64_t kPieceBytes = 512;
  const int64_t piece = std::max<int64_t>(rows.count * kPieceBytes / bytes, 1);
  const std::byte* next = rows.table + bytes;
  for (int64_t left = rows.count; left > 0; left -= piece, next += kPieceBytes) {
    for (int64_t at = 0; at < kPieceBytes; at += 64) prefetch_row(next + at, 1);
    rows.count = std::min(piece, left);
    gather_rows(rows, row_bytes, false);
    rows.positions += piece;
    rows.packed += piece * rows.packed_stride;
  }
}

void gather(const Array& x, const Selector& where, const Array& out) {
  if (gather_along(x, where, out)) return;
  const Traversal traversal(x, where, out);
  if (out.size() == 0) return;
  const RowGather strided =
      visit_size(out.item_size(), []<class T>() -> RowGather { return gather_strided<T>; });
  if (traversal.has_bundles() && traversal.rows().count < kFewIndices) {
    return traversal.visit_bundles([&](const Rows& rows) { strided(rows, 0, false); });
  }
  const int64_t row_bytes = traversal.rows().width * out.item_size();
  const bool prefetch = x.byte_size() / traversal.outer_size() > kPrefetchBytes;
  // Where one axis is indexed and most of a small stretch of it is read, fetch that in order first.
  const int64_t span_bytes = x.shape(where.axis) * x.stride(where.axis) * x.item_size();
  const bool sweep = where.indices.size() == 1 && row_bytes < 64 && span_bytes > 0 &&
                     span_bytes <= kSweepBytes && traversal.outer_size() > 1 &&
                     traversal.rows().count * 64 >= span_bytes;
  const bool stream = is_worth_streaming(out, row_bytes);

  RowGather gather_rows = gather_gapless<StreamingCopy>;
  if (!traversal.rows().is_gapless()) {
    gather_rows = strided;
  } else if (!stream) {
    gather_rows =
        visit_row_copy(row_bytes, []<class Copy>() -> RowGather { return gather_gapless<Copy>; });
  }
  parallel_for(traversal.outer_size() * traversal.rows().count,
               grain_for(kGrainBytes, std::max<int64_t>(row_bytes, 16)),
               [&](int64_t begin, int64_t end) {
                 traversal.visit(begin, end, [&](const Rows& rows) {
                   if (sweep) return gather_sweeping(rows, row_bytes, gather_rows, span_bytes);
                   gather_rows(rows, row_bytes, prefetch);
                 });
                 if (stream) hwy::FlushStream();
               });
}

}  // namespace

void install_gather_kernel(IndexingKernels& table) { table.gather.function = gather; }

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_gather_kernel);

void install_gather(IndexingKernels& table) { HWY_DYNAMIC_DISPATCH(install_gather_kernel)(table); }

}  // namespace umiak::cpu
#endif
