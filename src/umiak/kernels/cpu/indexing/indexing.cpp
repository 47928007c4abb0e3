#include "umiak/kernels/cpu/indexing/indexing.h"

#include "umiak/core/element.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/loops/loop.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/indexing/indexing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread.
constexpr int64_t kGrain = 65536;

template <class T>
void fill_where(const Run& run, T value) {
  T* __restrict target = run.operand<T>(0);
  const uint8_t* __restrict mask = run.operand<uint8_t>(1);
  const int64_t length = run.length;
  const int64_t step = run.step[0];
  const int64_t mask_step = run.step[1];
  if (mask_step == 0 && *mask == 0) return;
  if constexpr (std::is_integral_v<T>) {
    if (step == 1 && mask_step == 1) {
      // Arithmetic and not a choice, which a compiler may turn into a branch or a slow masked
      // store.
      for (int64_t i = 0; i < length; ++i) {
        target[i] ^= static_cast<T>((target[i] ^ value) & -static_cast<T>(mask[i]));
      }
      return;
    }
  }
  for (int64_t i = 0; i < length; ++i) {
    target[i * step] = mask[i * mask_step] != 0 ? value : target[i * step];
  }
}

void masked_fill(const Array& target, const Array& mask, const Array& value) {
  visit_size(target.item_size(), [&]<class T>() {
    Loop(target.shape(), {&target, &mask}).visit_parallel(kGrain, [&](const Run& run) {
      fill_where(run, *value.data<T>());
    });
  });
}

}  // namespace

void install_masked_fill(IndexingKernels& table) { table.masked_fill.function = masked_fill; }

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {
namespace {

Array repeat_positions(std::string_view op, const Array& counts) {
  const Check check{op};
  const std::span each(counts.data<const int64_t>(), static_cast<size_t>(counts.size()));
  int64_t total = 0;
  for (const int64_t count : each) {
    check.value(count >= 0, "a count must not be negative, got ", count);
    check.value(!__builtin_add_overflow(total, count, &total), "the counts overflow 64 bits");
  }
  Array positions({{total}, DType::Int64}, Place{});
  auto* next = positions.data<int64_t>();
  int64_t position = 0;
  for (const int64_t count : each) next = std::fill_n(next, count, position++);
  return positions;
}

}  // namespace

HWY_EXPORT(install_masked_fill);

void install(IndexingKernels& table) {
  install_gather(table);
  install_scatter(table);
  HWY_DYNAMIC_DISPATCH(install_masked_fill)(table);
  table.repeat_positions.function = repeat_positions;
}

}  // namespace umiak::cpu
#endif
