#include "umiak/kernels/blocked_scatter.h"

#include <bit>
#include <numeric>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/loops/staged.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/indexing/blocked_scatter.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/indexing/row_copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// A block is so small that the next one's updates arrive while it is written.
constexpr int64_t kBlockBytes = int64_t{32} << 10;

/// A smaller result stays in the caches anyway.
constexpr int64_t kLeastBytes = int64_t{8} << 20;

/// With fewer updates than one for so many rows, it is quicker to fetch their rows again.
constexpr int64_t kSparsest = 16;

/// The ids that are worth a thread.
constexpr int64_t kGrain = 16384;

/// Adds update number `slot` to a row of a block.
struct Move {
  uint32_t slot;
  uint32_t row;
};

/// Some consecutive updates, sorted stably by block.
class Part {
 public:
  Part() = default;

  /// A block has 2^`shift` rows.
  Part(const int64_t* ids, int64_t begin, int64_t end, int shift, int64_t blocks)
      : moves_({{end - begin}, DType::Int64}, Place{}), ends_(static_cast<size_t>(blocks)) {
    uint32_t* const next = ends_.data();
    Move* const moves = moves_.data<Move>();
    const auto block_of = [=](int64_t i) { return ids[begin + i] >> shift; };
    for_each_staged(end - begin, block_of, [=](int64_t block) { ++next[block]; });
    std::exclusive_scan(next, next + blocks, next, uint32_t{0});
    for (int64_t slot = begin; slot < end; ++slot) {
      const int64_t id = ids[slot];
      moves[next[id >> shift]++] = {static_cast<uint32_t>(slot),
                                    static_cast<uint32_t>(id & ((int64_t{1} << shift) - 1))};
    }
  }

  /// Adds its updates for one block, and starts to fetch those for the next.
  template <class T>
  HWY_FLATTEN void add(size_t block, const T* updates, int64_t width, T* rows) const {
    const int64_t row_bytes = width * static_cast<int64_t>(sizeof(T));
    const int64_t first = block == 0 ? 0 : ends_[block - 1];
    const int64_t ahead = prefetch_distance(row_bytes);
    const int64_t last = moves_.size() - 1 - first;
    const Move* const moves = moves_.data<Move>() + first;
    for_each_staged(
        ends_[block] - first,
        [&](int64_t i) {
          prefetch_row(updates + moves[std::min(i + ahead, last)].slot * width, row_bytes);
          return std::pair(rows + moves[i].row * width, updates + moves[i].slot * width);
        },
        [&](std::pair<T*, const T*> row) HWY_ATTR {
          for_vectors<T>(width, [&](auto at) HWY_ATTR {
            at.store(hn::Add(at.load(row.first), at.load(row.second)), row.first);
          });
        });
  }

 private:
  Array moves_;
  std::vector<uint32_t> ends_;
};

/// All three are matrices, of which `updates` and `out` are contiguous.
template <class T>
void add_by_blocks(const Array& x, const int64_t* ids, const Array& updates, const Array& out) {
  const int64_t width = out.shape(1);
  const int64_t row_bytes = width * out.item_size();
  const auto height =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(kBlockBytes / row_bytes)));
  const int64_t blocks = (out.shape(0) + height - 1) / height;
  const int64_t count = updates.shape(0);

  const int64_t part_count = std::clamp<int64_t>(count / kGrain, 1, thread_count());
  std::vector<Part> parts(static_cast<size_t>(part_count));
  parallel_for(part_count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      parts[static_cast<size_t>(i)] = {ids, count * i / part_count, count * (i + 1) / part_count,
                                       std::countr_zero(static_cast<uint64_t>(height)), blocks};
    }
  });

  const bool streams = is_worth_streaming(out, row_bytes);
  parallel_for(blocks, 1, [&](int64_t begin, int64_t end) {
    const Array buffer({{streams ? height : 0, width}, out.dtype()}, Place{});
    for (int64_t block = begin; block < end; ++block) {
      const int64_t length = std::min(height, out.shape(0) - block * height);
      const Array target = out.slice(0, block * height, length);
      const Array rows = streams ? buffer.slice(0, 0, length) : target;
      copies().copy(x.slice(0, block * height, length), rows);
      for (const Part& part : parts) {
        part.add(static_cast<size_t>(block), updates.data<T>(), width, rows.data<T>());
      }
      if (streams) StreamingCopy::row(target.data(), rows.data(), rows.byte_size());
    }
    if (streams) hwy::FlushStream();
  });
}

}  // namespace

Array add_to_copy(const Array& x, const Selector& where, const Array& updates) {
  const bool is_plain = (x.dtype() == DType::Float32 || x.dtype() == DType::Float64) &&
                        where.end_axis() == 1 && !where.along && updates.is_contiguous();
  if (!is_plain || x.byte_size() < kLeastBytes) return {};
  const int64_t height = x.shape(0);
  const int64_t width = x.size() / height;
  const int64_t row_bytes = width * x.item_size();
  const Array& index = where.indices[0];
  const std::optional<Array> matrix = x.reshape({height, width});
  if (!matrix || row_bytes < int64_t{kAlignment} || row_bytes > kBlockBytes ||
      index.size() * kSparsest < height || !std::in_range<uint32_t>(index.size())) {
    return {};
  }

  // In a vector, the offsets that this checks and finds are the numbers of the rows.
  const Traversal ids(x.strided({height}, {1}), where,
                      updates.strided(index.shape(), contiguous_strides(index.shape())));
  Array out(x.spec(), Place{});
  (x.dtype() == DType::Float32
       ? add_by_blocks<float>
       : add_by_blocks<double>)(*matrix, ids.rows().positions,
                                updates.strided({index.size(), width}, {width, 1}),
                                out.strided({height, width}, {width, 1}));
  return out;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(add_to_copy);

Array scatter_add_by_blocks(const Array& x, const Selector& where, const Array& updates) {
  return HWY_DYNAMIC_DISPATCH(add_to_copy)(x, where, updates);
}

}  // namespace umiak::cpu
#endif
