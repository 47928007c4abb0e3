// The SIMD half of fold.h. Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_FOLD_INL_H
#undef UMIAK_KERNELS_CPU_FOLD_INL_H
#else
#define UMIAK_KERNELS_CPU_FOLD_INL_H
#endif

#include "umiak/kernels/cpu/fold.h"
#include "umiak/kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// The rows of a wide panel that are read side by side: few enough for the prefetcher to follow
/// each.
inline constexpr int64_t kSweptRows = 8;

template <class T>
struct Unchanged {
  explicit Unchanged(double /*parameter*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const { return v; }
};

/// Folds what `Map`, made from the panel's parameter, makes of a panel of float or double.
template <class Fold, class T, class Map = Unchanged<T>>
HWY_FLATTEN void fold_panel(const Panel& panel) {
  const Map map(panel.parameter);
  const auto* x = reinterpret_cast<const T*>(panel.x);
  auto* out = reinterpret_cast<T*>(panel.out);
  const int64_t length = panel.length;
  const int64_t stride = panel.stride;
  if (panel.rows) {
    for (int64_t i = 0; i < panel.count; ++i, x += stride) {
      out[i * panel.out_step] =
          fold_run<Fold, T>(length, [&](auto at) HWY_ATTR { return map(at.load(x)); });
    }
    return;
  }
  const int64_t sweep = panel.count <= kLanes<T> * kSweptRows ? length : kSweptRows;
  for (int64_t start = 0; start == 0 || start < length; start += std::max<int64_t>(sweep, 1)) {
    const int64_t rows = std::min(sweep, length - start);
    for_vectors<T>(panel.count, [&](auto at) HWY_ATTR {
      const auto row = [&](int64_t j) HWY_ATTR { return map(at.load(x + (start + j) * stride)); };
      const Vector<T> part = fold_vectors<Fold, T>(rows, row);
      at.store(start == 0 ? part : Fold::vectors(at.load(out), part), out);
    });
  }
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
