#include "umiak/kernels/sparse.h"

#include <ranges>

#include "umiak/core/parallel.h"
#include "umiak/kernels/computed_rows.h"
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
void sum_groups(const Groups& groups, const Array& values, const ComputedRows* computed,
                const Array& out) {
  if (out.size() == 0) return;
  const int64_t width = out.size() / groups.size();
  // Threads divide the slots, since groups differ widely in size.
  const auto group_from = [&](int64_t slot) {
    return *std::ranges::partition_point(std::views::iota(int64_t{0}, groups.size() + 1),
                                         [&](int64_t group) { return groups.start(group) < slot; });
  };
  parallel_for(std::ssize(groups.slots()), grain_for(kGrain, width),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 GroupSum<T> sums(groups, values, computed, width);
                 for (int64_t group = group_from(begin), last = group_from(end); group < last;
                      ++group) {
                   std::copy_n(sums.of(group), width, out.data<T>() + group * width);
                 }
               });
}

}  // namespace

/// The values are float32 or float64. They are contiguous, or else a shape that is `computed`.
SelectedRows merge(const SelectedRows& x, const ComputedRows* computed) {
  const Groups groups(x.rows, x.height);
  const Array rows({{groups.size()}, DType::Int64}, Place{});
  std::ranges::copy(groups.rows(), rows.data<int64_t>());
  const Array sums({x.value.shape().replace(0, groups.size()), x.value.dtype()}, Place{});
  const auto sum = sums.dtype() == DType::Float32 ? sum_groups<float> : sum_groups<double>;
  sum(groups, x.value, computed, sums);
  return {rows, sums, x.height};
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(merge);

namespace {

SelectedRows merge_rows(const SelectedRows& x) {
  const Array values = copies().contiguous(x.value, compute_dtype(x.value.dtype()));
  const SelectedRows sums = HWY_DYNAMIC_DISPATCH(merge)({x.rows, values, x.height}, nullptr);
  return {sums.rows, copies().contiguous(sums.value, x.value.dtype()), x.height};
}

}  // namespace

SelectedRows merge_computed(const Array& rows, const ComputedRows& values, int64_t height) {
  return HWY_DYNAMIC_DISPATCH(merge)({rows, Array(values.spec), height}, &values);
}

void install(SparseKernels& table) {
  table.merge_rows.function = merge_rows;
  install_products(table);
}

}  // namespace umiak::cpu
#endif
