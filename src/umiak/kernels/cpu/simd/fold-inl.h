// The SIMD half of fold.h. Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_FOLD_INL_H
#undef UMIAK_KERNELS_CPU_FOLD_INL_H
#else
#define UMIAK_KERNELS_CPU_FOLD_INL_H
#endif

#include "umiak/core/half.h"
#include "umiak/kernels/cpu/loops/fold.h"
#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// The rows of a wide panel that are read side by side: few enough for the prefetcher to follow
/// each.
inline constexpr int64_t kSweptRows = 8;
/// The vectors of such a row that are read together, which hides the latency of folding each.
inline constexpr int64_t kSweptVectors = 4;

template <class T>
struct Unchanged {
  explicit Unchanged(double /*parameter*/) {}
  HWY_INLINE Vector<T> operator()(Vector<T> v) const { return v; }
};

/// The vector `at` of an array, whose elements may be 16-bit floats.
template <class T, class Stored, class At>
HWY_INLINE Vector<T> load_as(At at, const Stored* x) {
  if constexpr (std::is_same_v<T, Stored>) {
    return at.load(x);
  } else if constexpr (std::is_same_v<At, PartVector<T>>) {
    std::array<Stored, kLanes<T>> lanes{};
    for (int64_t i = 0; i < at.count; ++i) lanes[i] = x[at.offset + i];
    return load_as<T>(WholeVector<T>{0}, lanes.data());
  } else if constexpr (HWY_TARGET <= HWY_AVX2) {
    using Lane =
        std::conditional_t<std::is_same_v<Stored, Float16>, hwy::float16_t, hwy::bfloat16_t>;
    const hn::Rebind<Lane, Tag<T>> narrow;
    return hn::PromoteTo(Tag<T>(), hn::LoadU(narrow, reinterpret_cast<const Lane*>(x + at.offset)));
  } else {
    std::array<T, kLanes<T>> lanes;
    std::copy_n(x + at.offset, kLanes<T>, lanes.data());
    return hn::LoadU(Tag<T>(), lanes.data());
  }
}

/// Folds, in float or double, what `Map`, made from the panel's parameter, makes of a panel.
template <class Fold, class T, class Map = Unchanged<T>, class Stored = T>
HWY_FLATTEN void fold_panel(const Panel& panel) {
  const Map map(panel.parameter);
  const auto* x = reinterpret_cast<const Stored*>(panel.x);
  auto* out = reinterpret_cast<T*>(panel.out);
  const int64_t length = panel.length;
  const int64_t stride = panel.stride;
  if (panel.rows) {
    for (int64_t i = 0; i < panel.count; ++i, x += stride) {
      out[i * panel.out_step] =
          fold_run<Fold, T>(length, [&](auto at) HWY_ATTR { return map(load_as<T>(at, x)); });
    }
    return;
  }
  const int64_t count = panel.count;
  const int64_t sweep = count < kSweptVectors * kLanes<T> ? length : kSweptRows;
  for (int64_t start = 0; start == 0 || start < length; start += std::max<int64_t>(sweep, 1)) {
    const int64_t rows = std::min(sweep, length - start);
    const auto term = [&](auto at, int64_t j)
                          HWY_ATTR { return map(load_as<T>(at, x + (start + j) * stride)); };
    const auto finish = [&](auto at, Vector<T> part) HWY_ATTR {
      at.store(start == 0 ? part : Fold::vectors(at.load(out), part), out);
    };
    int64_t left = 0;
    for (; rows > 0 && left + kSweptVectors * kLanes<T> <= count;
         left += kSweptVectors * kLanes<T>) {
      const auto at = [left](size_t v) {
        return WholeVector<T>{left + static_cast<int64_t>(v) * kLanes<T>};
      };
      std::array<Vector<T>, kSweptVectors> parts;
      parts.fill(splat(Fold::template kIdentity<T>));
      for (int64_t j = 0; j < rows; ++j) {
#pragma GCC unroll 4
        for (size_t v = 0; v < parts.size(); ++v)
          parts[v] = Fold::vectors(parts[v], term(at(v), j));
      }
#pragma GCC unroll 4
      for (size_t v = 0; v < parts.size(); ++v) finish(at(v), parts[v]);
    }
    for_vectors<T>(count - left, [&](auto at) HWY_ATTR {
      at.offset += left;
      finish(at, fold_vectors<Fold, T>(rows, [&](int64_t j) HWY_ATTR { return term(at, j); }));
    });
  }
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
