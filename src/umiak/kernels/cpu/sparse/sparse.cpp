#include "umiak/kernels/sparse.h"

#include <ranges>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/sparse/products.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/sparse/sparse.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/sparse/group_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 32768;

template <class T>
void sum_groups(const Groups& groups, const Array& values, const Array& out) {
  if (out.size() == 0) return;
  const int64_t width = out.size() / groups.size();
  // Threads divide the slots, since groups differ widely in size.
  const auto group_from = [&](int64_t slot) {
    return *std::ranges::partition_point(std::views::iota(int64_t{0}, groups.size() + 1),
                                         [&](int64_t group) { return groups.start(group) < slot; });
  };
  parallel_for(values.shape(0), grain_for(kGrain, width), [&](int64_t begin, int64_t end) HWY_ATTR {
    GroupSum<T> sums(groups, values, width);
    for (int64_t group = group_from(begin), last = group_from(end); group < last; ++group) {
      std::copy_n(sums.of(group), width, out.data<T>() + group * width);
    }
  });
}

SelectedRows merge_rows(const SelectedRows& x) {
  const Groups groups(x.rows, x.height);
  const Array rows({{groups.size()}, DType::Int64}, Place{});
  std::ranges::copy(groups.rows(), rows.data<int64_t>());

  const DType precise = compute_dtype(x.value.dtype());
  const Array sums({x.value.shape().replace(0, groups.size()), precise}, Place{});
  const auto sum = precise == DType::Float32 ? sum_groups<float> : sum_groups<double>;
  sum(groups, copies().contiguous(x.value, precise), sums);
  return {rows, copies().contiguous(sums, x.value.dtype()), x.height};
}

}  // namespace

void install_sparse(SparseKernels& table) { table.merge_rows.function = merge_rows; }

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_sparse);

void install(SparseKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_sparse)(table);
  install_products(table);
}

}  // namespace umiak::cpu
#endif
