// The sum of a group's slots, which merging and the optimizers share. Included once for each SIMD
// target.

#if defined(UMIAK_KERNELS_CPU_GROUP_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#undef UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#else
#define UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#endif

#include <vector>

#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/sparse/groups.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Sums groups one after the other, on one thread.
template <class T>
class GroupSum {
 public:
  /// `values` is contiguous, with a row of `width` for each slot.
  GroupSum(const Groups& groups, const Array& values, int64_t width)
      : starts_(groups.starts()),
        slots_(groups.slots()),
        values_(values.data<T>()),
        width_(width),
        ahead_(static_cast<size_t>(prefetch_distance(width * static_cast<int64_t>(sizeof(T))))),
        total_(static_cast<size_t>(width)) {}

  /// The group's sum, which lasts until the next call.
  HWY_INLINE const T* of(int64_t group) {
    const auto begin = static_cast<size_t>(starts_[group]);
    const auto end = static_cast<size_t>(starts_[group + 1]);
    if (end - begin == 1) return (prefetch(begin), row(begin));

    T* const total = total_.data();
    for (size_t first = begin; first < end; first += kRun) {
      const size_t last = std::min(first + kRun, end);
      for (size_t i = first; i < last; ++i) prefetch(i);
      for_vectors<T>(width_, [&](auto at) HWY_ATTR {
        Vector<T> sum = at.load(row(first));
        for (size_t i = first + 1; i < last; ++i) sum = hn::Add(sum, at.load(row(i)));
        at.store(first == begin ? sum : hn::Add(at.load(total), sum), total);
      });
    }
    return total;
  }

 private:
  /// A long group is summed in runs of this many slots, which keeps both the sum in a register and
  /// its rounding error small.
  static constexpr size_t kRun = 16;

  HWY_INLINE const T* row(size_t i) const { return values_ + slots_[i] * width_; }

  HWY_INLINE void prefetch(size_t i) const {
    if (i + ahead_ < slots_.size()) {
      prefetch_row(row(i + ahead_), width_ * static_cast<int64_t>(sizeof(T)));
    }
  }

  const int64_t* starts_;
  std::span<const int64_t> slots_;
  const T* values_;
  int64_t width_;
  size_t ahead_;
  std::vector<T> total_;
};

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
