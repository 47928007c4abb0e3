// The sum of a group's slots, which merging and the optimizers share. Included once for each SIMD
// target.

#if defined(UMIAK_KERNELS_CPU_GROUP_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#undef UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#else
#define UMIAK_KERNELS_CPU_GROUP_SUM_INL_H
#endif

#include <vector>

#include "umiak/kernels/computed_rows.h"
#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/sparse/groups.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Sums groups in rising order, on one thread.
template <class T>
class GroupSum {
 public:
  /// There is a row of `width` for each slot: in the contiguous `values`, or else `computed`.
  GroupSum(const Groups& groups, const Array& values, const ComputedRows* computed, int64_t width)
      : starts_(groups.starts()),
        slots_(groups.slots()),
        values_(values.data<T>()),
        width_(width),
        ahead_(static_cast<size_t>(prefetch_distance(width * static_cast<int64_t>(sizeof(T))))),
        total_(static_cast<size_t>(width)) {
    if (computed == nullptr) return;
    read_ = computed->open();
    batch_ = static_cast<size_t>(computed->batch);
  }

  /// The group's sum, which lasts until the next call.
  HWY_INLINE const T* of(int64_t group) {
    if (batch_ > 0) {
      return sum(
          group,
          [&](size_t first, size_t last) {
            if (last > end_) compute_from(first);
          },
          [&](size_t i) { return values_ + static_cast<int64_t>(i - begin_) * width_; });
    }
    return sum(
        group,
        [&](size_t first, size_t last) {
          for (size_t i = first; i < last; ++i) prefetch(i);
        },
        [&](size_t i) { return stored_row(i); });
  }

  /// The same for rows of one element, which are never computed.
  HWY_INLINE T of_elements(int64_t group) const {
    const auto begin = static_cast<size_t>(starts_[group]);
    const auto end = static_cast<size_t>(starts_[group + 1]);
    T total = -T{0};
    for (size_t first = begin; first < end; first += kRun) {
      T run = values_[slots_[first]];
      for (size_t i = first + 1; i < std::min(first + kRun, end); ++i) run += values_[slots_[i]];
      total += run;
    }
    return total;
  }

 private:
  /// A long group is summed in runs of this many slots, which keeps both the sum in a register and
  /// its rounding error small.
  static constexpr size_t kRun = ComputedRows::kLeastBatch;

  /// `prepare` gets each run of positions in `slots_` before `row` gets those.
  template <class Prepare, class Row>
  HWY_INLINE const T* sum(int64_t group, const Prepare& prepare, const Row& row) {
    const auto begin = static_cast<size_t>(starts_[group]);
    const auto end = static_cast<size_t>(starts_[group + 1]);
    if (end - begin == 1) return (prepare(begin, end), row(begin));

    T* const total = total_.data();
    for (size_t first = begin; first < end; first += kRun) {
      const size_t last = std::min(first + kRun, end);
      prepare(first, last);
      for_vectors<T>(width_, [&](auto at) HWY_ATTR {
        Vector<T> run = at.load(row(first));
        for (size_t i = first + 1; i < last; ++i) run = hn::Add(run, at.load(row(i)));
        at.store(first == begin ? run : hn::Add(at.load(total), run), total);
      });
    }
    return total;
  }

  HWY_INLINE const T* stored_row(size_t i) const { return values_ + slots_[i] * width_; }

  HWY_INLINE void prefetch(size_t i) const {
    if (i + ahead_ < slots_.size()) {
      prefetch_row(stored_row(i + ahead_), width_ * static_cast<int64_t>(sizeof(T)));
    }
  }

  HWY_NOINLINE void compute_from(size_t first) {
    begin_ = first;
    end_ = std::min(first + batch_, slots_.size());
    values_ = reinterpret_cast<const T*>(read_(slots_.subspan(begin_, end_ - begin_)));
  }

  const int64_t* starts_;
  std::span<const int64_t> slots_;
  /// All the rows, or the computed ones of the positions from `begin_` up to `end_`.
  const T* values_;
  int64_t width_;
  size_t ahead_;
  std::vector<T> total_;
  ComputedRows::Reader read_;
  size_t batch_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
