// The fold that finds a softmax's shift. Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_HIGHEST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_HIGHEST_INL_H
#undef UMIAK_KERNELS_CPU_HIGHEST_INL_H
#else
#define UMIAK_KERNELS_CPU_HIGHEST_INL_H
#endif

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Quicker than Largest, since it may drop a NaN. One reaches the result through the sum anyway.
struct Highest : Largest {
  template <class V>
  HWY_INLINE static V vectors(V a, V b) {
    return hn::Max(a, b);
  }
  template <class T>
  HWY_INLINE static T lanes(Vector<T> v) {
    return hn::GetLane(hn::MaxOfLanes(Tag<T>(), v));
  }
};

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
