// Distances come from differences. The matrix product |x|² - 2xy + |y|² would cancel for points
// that are close to each other and far from the origin.

#include "umiak/kernels/cpu/linalg/cdist.h"

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/linalg/cdist.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/powers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Differences for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 16;
/// The points of `x` that meet one panel of `y` while it is in the cache.
constexpr int64_t kTilePoints = 32;

/// A batch of `n` points against `m` points, each of `width` coordinates.
struct Sizes {
  Sizes(const Array& x, const Array& y)
      : n(x.shape(x.rank() - 2)), m(y.shape(y.rank() - 2)), width(x.shape().back()) {}

  int64_t n;
  int64_t m;
  int64_t width;
};

/// The contiguous `y` as panels [width, lanes], in which a vector holds one coordinate of several
/// points.
template <class T>
Array interleaved(const Array& y, const Sizes& sizes, int64_t panels) {
  const int64_t points = y.size() / sizes.width;
  Array packed =
      copies().zeros({{points / sizes.m * panels, sizes.width, kLanes<T>}, y.dtype()}, y.place());
  for (int64_t point = 0; point < points; ++point) {
    const int64_t j = point % sizes.m;
    const int64_t panel = point / sizes.m * panels + j / kLanes<T>;
    T* lane = packed.data<T>() + panel * sizes.width * kLanes<T> + j % kLanes<T>;
    const T* coordinates = y.data<T>() + point * sizes.width;
    for (int64_t k = 0; k < sizes.width; ++k) lane[k * kLanes<T>] = coordinates[k];
  }
  return packed;
}

/// The sums of powers for `count` points of `x` against one matrix of interleaved `y`.
template <class T, class Fold, class Power>
HWY_FLATTEN void fold_tile(const T* x, int64_t count, const T* y, Sizes sizes, double p, T* out) {
  const Power power(p);
  for (int64_t j = 0; j < sizes.m; j += kLanes<T>) {
    const T* panel = y + j * sizes.width;
    const PartVector<T> results{j, std::min(kLanes<T>, sizes.m - j)};
    for (int64_t i = 0; i < count; ++i) {
      const T* point = x + i * sizes.width;
      const auto term = [&](int64_t k) HWY_ATTR {
        return power(hn::Sub(splat(point[k]), WholeVector<T>{k * kLanes<T>}.load(panel)));
      };
      results.store(fold_vectors<Fold, T>(sizes.width, term), out + i * sizes.m);
    }
  }
}

template <class T>
void cdist_as(const Array& x, const Array& y, double p, const Array& out) {
  const Sizes sizes(x, y);
  const int64_t panels = (sizes.m + kLanes<T> - 1) / kLanes<T>;
  const Array points = copies().contiguous(x);
  const Array dense = copies().contiguous(y);
  const Array others = interleaved<T>(dense, sizes, panels);
  const auto fold =
      visit_norm<T>(p, []<class Fold, class Power>() { return &fold_tile<T, Fold, Power>; });
  const int64_t grain = grain_for(kGrain, sizes.m * sizes.width);
  parallel_for(out.size() / sizes.m, grain, [&](int64_t begin, int64_t end) {
    for (int64_t count = 0; begin < end; begin += count) {
      count = std::min({kTilePoints, end - begin, sizes.n - begin % sizes.n});
      T* results = out.data<T>() + begin * sizes.m;
      fold(points.data<T>() + begin * sizes.width, count,
           others.data<T>() + begin / sizes.n * panels * sizes.width * kLanes<T>, sizes, p,
           results);
      take_roots(results, count * sizes.m, p, [&](int64_t i) {
        const T* from = points.data<T>() + (begin + i / sizes.m) * sizes.width;
        const T* to = dense.data<T>() + (begin / sizes.n * sizes.m + i % sizes.m) * sizes.width;
        const T peak = fold_run<Largest, T>(sizes.width, [&](auto at) HWY_ATTR {
          return hn::Abs(hn::Sub(at.load(from), at.load(to)));
        });
        return rescaled_norm(p, peak, [&](const auto& use) {
          for (int64_t k = 0; k < sizes.width; ++k) use(from[k] - to[k]);
        });
      });
    }
  });
}

void cdist(const Array& x, const Array& y, double p, const Array& out) {
  if (x.size() == 0 || y.size() == 0) return copies().fill(0, out);
  (x.dtype() == DType::Float32 ? cdist_as<float> : cdist_as<double>)(x, y, p, out);
}

/// The gradient of one point, from its `m` distances.
template <class T, class Slope>
HWY_FLATTEN void pull_point(const T* point, const T* y, const T* distances, const T* grad,
                            Sizes sizes, double p, T* out) {
  const Slope slope(p);
  for (int64_t k = 0; k < sizes.width; k += kLanes<T>) {
    const PartVector<T> at{k, std::min(kLanes<T>, sizes.width - k)};
    const Vector<T> coordinates = at.load(point);
    const auto term = [&](int64_t j) HWY_ATTR {
      return norm_gradient<T>(slope, hn::Sub(coordinates, at.load(y + j * sizes.width)),
                              splat(distances[j]), splat(grad[j]));
    };
    at.store(fold_vectors<Adding, T>(sizes.m, term), out);
  }
}

template <class T>
void cdist_grad_as(const Array& x, const Array& y, const Array& distances, const Array& grad,
                   double p, const Array& out) {
  const Sizes sizes(x, y);
  const auto pull = visit_slope<T>(p, []<class Slope>() { return &pull_point<T, Slope>; });
  const int64_t grain = grain_for(kGrain, sizes.m * sizes.width);
  parallel_for(x.size() / sizes.width, grain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      pull(x.data<T>() + i * sizes.width, y.data<T>() + i / sizes.n * sizes.m * sizes.width,
           distances.data<T>() + i * sizes.m, grad.data<T>() + i * sizes.m, sizes, p,
           out.data<T>() + i * sizes.width);
    }
  });
}

void cdist_grad(const Array& x, const Array& y, const Array& distances, const Array& grad, double p,
                const Array& out) {
  if (p == 0 || x.size() == 0 || y.size() == 0) return copies().fill(0, out);
  const CopyKernels& on = copies();
  (x.dtype() == DType::Float32 ? cdist_grad_as<float>
                               : cdist_grad_as<double>)(on.contiguous(x), on.contiguous(y),
                                                        on.contiguous(distances),
                                                        on.contiguous(grad), p, out);
}

}  // namespace

void install_cdist_kernels(NormKernels& table) {
  table.cdist.function = cdist;
  table.cdist_grad.function = cdist_grad;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(install_cdist_kernels);

void install_cdist(NormKernels& table) { HWY_DYNAMIC_DISPATCH(install_cdist_kernels)(table); }

}  // namespace umiak::cpu
#endif
