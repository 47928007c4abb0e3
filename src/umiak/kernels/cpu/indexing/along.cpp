#include "umiak/kernels/cpu/indexing/along.h"

#include <algorithm>
#include <atomic>

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/loops/staged.h"

namespace umiak::cpu {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 16384;

/// The table's axis that the index addresses.
struct Line {
  uint64_t length;
  int64_t stride;
};

/// The operands of a run: where each line of the table starts, the indices, and the packed values.
/// Returns whether the indices lay in range.
using LineKernel = bool (*)(const RunStack& runs, Line line);

/// Calls `body` with the steps of the three operands and of the line, as constants in the usual
/// case of the last axis.
template <class Body>
[[gnu::always_inline]] inline bool with_steps(const RunStack& runs, Line line, const Body& body) {
  const std::array steps{runs.step[0], runs.step[1], runs.step[2], line.stride};
  constexpr std::array<int64_t, 4> kGapless{0, 1, 1, 1};
  return steps == kGapless ? body(runs, kGapless) : body(runs, steps);
}

template <class T, class Index>
[[gnu::flatten]] bool read_lines(const RunStack& given, Line line) {
  return with_steps(given, line, [line](const RunStack runs, const std::array<int64_t, 4> steps) {
    for (int64_t row = 0; row < runs.count; ++row) {
      const T* start = runs.row<T>(0, row);
      const Index* index = runs.row<Index>(1, row);
      T* out = runs.row<T>(2, row);
#pragma GCC unroll 4
      for (int64_t i = 0; i < runs.length; ++i) {
        const int64_t position = index[i * steps[1]];
        if (static_cast<uint64_t>(position) >= line.length) [[unlikely]]
          return false;
        out[i * steps[2]] = start[i * steps[0] + position * steps[3]];
      }
    }
    return true;
  });
}

/// The indices have been checked.
template <class T, class Index, bool kAdds>
[[gnu::flatten]] bool write_lines(const RunStack& given, Line line) {
  return with_steps(given, line, [](const RunStack runs, const std::array<int64_t, 4> steps) {
    for (int64_t row = 0; row < runs.count; ++row) {
      T* start = runs.row<T>(0, row);
      const Index* index = runs.row<Index>(1, row);
      const T* update = runs.row<T>(2, row);
      for_each_staged(
          runs.length,
          [&](int64_t i) { return start + i * steps[0] + index[i * steps[1]] * steps[3]; },
          [&](T* own) {
            if constexpr (kAdds) {
              *own += *update;
            } else {
              *own = *update;
            }
            update += steps[2];
          });
    }
    return true;
  });
}

template <class Index>
LineKernel writer_for(DType dtype, Combine combine) {
  if (combine == Combine::Assign) {
    return visit_size(item_size(dtype),
                      []<class T>() -> LineKernel { return write_lines<T, Index, false>; });
  }
  if (combine != Combine::Add) return nullptr;
  if (dtype == DType::Float32) return write_lines<float, Index, true>;
  return dtype == DType::Float64 ? write_lines<double, Index, true> : nullptr;
}

bool has_lines_for(const Array& table, const Array& index, int along) {
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis != along && index.shape(axis) > table.shape(axis)) return false;
  }
  return index.size() > 0;
}

Line line_of(const Array& table, int along) {
  return {static_cast<uint64_t>(table.shape(along)), table.stride(along)};
}

Array line_starts(const Array& table, const Array& index, int along) {
  return table.strided(index.shape(), table.strides().replace(along, 0));
}

}  // namespace

bool gather_along(const Array& x, const Selector& where, const Array& out) {
  if (!where.along) return false;
  const int along = *where.along;
  const Array& index = where.indices[static_cast<size_t>(along)];
  if (!has_lines_for(x, index, along)) return false;

  const LineKernel read = visit_size(x.item_size(), [&]<class T>() -> LineKernel {
    return index.dtype() == DType::Int64 ? read_lines<T, int64_t> : read_lines<T, int32_t>;
  });
  const Array starts = line_starts(x, index, along);
  const Loop loop(index.shape(), {&starts, &index, &out});
  std::atomic<bool> fits{true};
  parallel_for(loop.size(), kGrain, [&](int64_t begin, int64_t end) {
    loop.visit_stacks(begin, end, [&](const RunStack& runs) {
      if (fits && !read(runs, line_of(x, along))) fits = false;
    });
  });
  return fits;
}

bool scatter_along(const Array& target, const Selector& where, const Array& updates,
                   Combine combine) {
  if (!where.along) return false;
  const int along = *where.along;
  const Array& index = where.indices[static_cast<size_t>(along)];
  const LineKernel write =
      (index.dtype() == DType::Int64 ? writer_for<int64_t> : writer_for<int32_t>)(target.dtype(),
                                                                                  combine);
  // Lines never meet, so threads share out the longest axis across them.
  const Shape across = index.shape().replace(along, 0);
  const auto axis = static_cast<int>(std::ranges::max_element(across) - across.begin());
  if (write == nullptr || across[axis] < 2 || !has_lines_for(target, index, along) ||
      !all_below(index, target.shape(along)))
    return false;

  const Array starts = line_starts(target, index, along);
  const int64_t grain =
      std::max(grain_for(kGrain, index.size() / across[axis]),
               grain_for(kAlignment, std::abs(target.stride(axis)) * target.item_size()));
  parallel_for(across[axis], grain, [&](int64_t begin, int64_t end) {
    const auto part = [&](const Array& x) { return x.slice(axis, begin, end - begin); };
    const auto [lines, indices, values] = std::array{part(starts), part(index), part(updates)};
    const Loop loop(indices.shape(), {&lines, &indices, &values});
    loop.visit_stacks(0, loop.size(),
                      [&](const RunStack& runs) { write(runs, line_of(target, along)); });
  });
  return true;
}

}  // namespace umiak::cpu
