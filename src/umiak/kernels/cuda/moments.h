#pragma once

// What the two normalizations share.

#include "umiak/kernels/cuda/fold_elements.h"
#include "umiak/kernels/float_range.h"

namespace umiak::cuda {

void layer_norm(const Array& x, const Array& weight, const Array& bias, double epsilon,
                const Array& out);
void layer_norm_grad(const Array& x, const Array& weight, const Array& grad, double epsilon,
                     const NormalizationGrads& out);

/// `(x - mean) * gain`, by way of halves, whose difference cannot overflow.
template <class T>
constexpr T standardize(T x, T mean, T gain) {
  return (x * T{0.5} - mean * T{0.5}) * (gain * 2);
}

template <class T>
constexpr Sums<T> with_square(T deviation) {
  return {deviation, deviation * deviation};
}

/// The moments of some numbers times `scale`.
template <class T>
struct ScaledMoments {
  /// Given the sums of the deviations from a `rough` mean, and of their squares. A float32 sum of
  /// large elements leaves the mean a little off, which the deviations show.
  UMIAK_DEVICE static ScaledMoments around(T rough, Sums<T> sums, T share, T scale) {
    const T rest = sums.first * share;
    const T variance = sums.second * share - rest * rest;
    return {rough + rest, variance < 0 ? 0 : variance, scale};
  }

  /// `sum(term)` adds up a function of the numbers, of which `share` is one over the count. Adding
  /// up around the first makes the mean of equal numbers exact.
  template <class Sum>
  UMIAK_DEVICE static ScaledMoments measure(Sum sum, T first, T share, T scale) {
    const T pivot = first * scale;
    const T rough = pivot + sum([&](T v) { return v * scale - pivot; }) * share;
    return around(rough, sum([&](T v) { return with_square(v * scale - rough); }), share, scale);
  }

  UMIAK_DEVICE T precision(T epsilon) const {
    const auto padded = FloatRange<T>::padded(variance, scale, epsilon);
    return padded.scale / math::sqrt(padded.value);
  }

  T mean;
  T variance;
  T scale;
};

/// Takes the sums of `grad * standard(x)` and of `grad`.
template <class T>
struct AffineGrads {
  explicit AffineGrads(const NormalizationGrads& out)
      : weight(pointer<T>(out.weight)), bias(pointer<T>(out.bias)) {}

  UMIAK_DEVICE void operator()(int64_t i, Sums<T> sums) const {
    weight[i] = sums.first;
    bias[i] = sums.second;
  }

  T* weight;
  T* bias;
};

}  // namespace umiak::cuda
