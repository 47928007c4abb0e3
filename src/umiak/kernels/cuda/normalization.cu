#include "umiak/kernels/cuda/lines.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/float_range.h"

namespace umiak::cuda {
namespace {

/// `(x - mean) * gain`, by way of halves, whose difference cannot overflow.
template <class T>
constexpr T standardize(T x, T mean, T gain) {
  return (x * T{0.5} - mean * T{0.5}) * (gain * 2);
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

  UMIAK_DEVICE T precision(T epsilon) const {
    const auto padded = FloatRange<T>::padded(variance, scale, epsilon);
    return padded.scale / math::sqrt(padded.value);
  }

  T mean;
  T variance;
  T scale;
};

template <class T>
struct Moments {
  UMIAK_DEVICE Moments(const Line& line, const T* x, T share, T epsilon) {
    ScaledMoments<T> found = measure(line, x, share, 1);
    // The whole team has the same moments, and so takes the same branch.
    const T scale = FloatRange<T>::scale_for(found.mean, found.variance, epsilon);
    if (scale != 1) found = measure(line, x, share, scale);
    mean = found.mean / scale;
    precision = found.precision(epsilon);
  }

  /// Adding up around the first element makes the mean of equal numbers exact.
  UMIAK_DEVICE static ScaledMoments<T> measure(const Line& line, const T* x, T share, T scale) {
    const T pivot = x[line.offset(0)] * scale;
    const T rough =
        pivot + line.fold(T{0}, Add(), [&](T v) { return v * scale - pivot; }, x) * share;
    const Sums<T> sums = line.fold(
        Sums<T>{}, Add(),
        [&](T v) {
          const T deviation = v * scale - rough;
          return Sums<T>{deviation, deviation * deviation};
        },
        x);
    return ScaledMoments<T>::around(rough, sums, share, scale);
  }

  constexpr T standard(T x) const { return standardize(x, mean, precision); }

  T mean;
  T precision;
};

template <class T>
void layer_norm_as(const Array& input, const Array& weights, const Array& biases, T epsilon,
                   const Array& out) {
  const int64_t width = weights.size();
  const T share = T{1} / static_cast<T>(width);
  const T* x = pointer<T>(input);
  const Line::Shared<T> weight{pointer<T>(weights)};
  const Line::Shared<T> bias{pointer<T>(biases)};
  T* to = pointer<T>(out);
  launch_lines({out.size() / width, width}, 1, [=] UMIAK_DEVICE(int64_t /*row*/, const Line& line) {
    const Moments<T> moments(line, x, share, epsilon);
    line.map(to, [&](T v, T w, T b) { return moments.standard(v) * w + b; }, x, weight, bias);
  });
}

void layer_norm(const Array& x, const Array& weight, const Array& bias, double epsilon,
                const Array& out) {
  const Backend& on = kernels();
  visit_real(out.dtype(), [&]<class T>() {
    layer_norm_as<T>(on.contiguous(x), on.contiguous(weight), on.contiguous(bias),
                     static_cast<T>(epsilon), out);
  });
}

/// Sums `grad * standard(x)` and `grad` over `axes`. The moments broadcast.
template <class T>
void write_affine_grads(const Array& x, const Array& grad, const Array& mean,
                        const Array& precision, const Dims& axes, const NormalizationGrads& out) {
  const std::array<const T*, 4> from{pointer<T>(x), pointer<T>(grad), pointer<T>(mean),
                                     pointer<T>(precision)};
  fold(
      Folding<4>(x.shape(), axes, {&x, &grad, &mean, &precision}), Sums<T>{}, Add(),
      [=] UMIAK_DEVICE(Offsets<4> at, int64_t) {
        const T g = from[1][at[1]];
        return Sums<T>{g * standardize(from[0][at[0]], from[2][at[2]], from[3][at[3]]), g};
      },
      [weight = pointer<T>(out.weight), bias = pointer<T>(out.bias)] UMIAK_DEVICE(int64_t i,
                                                                                  Sums<T> sums) {
        weight[i] = sums.first;
        bias[i] = sums.second;
      });
}

/// `rows` and `grads` are contiguous matrices.
template <class T>
void layer_norm_grad_as(const Array& rows, const Array& weights, const Array& grads, T epsilon,
                        const NormalizationGrads& out) {
  const T share = T{1} / static_cast<T>(weights.size());
  const Array kept = fresh({rows.shape(0), 2}, rows.dtype());
  const T* x = pointer<T>(rows);
  const T* grad = pointer<T>(grads);
  const Line::Shared<T> weight{pointer<T>(weights)};
  auto* all_moments = pointer<Moments<T>>(kept);
  T* to = pointer<T>(out.x);
  launch_lines(rows.shape(), 1, [=] UMIAK_DEVICE(int64_t row, const Line& line) {
    const Moments<T> moments(line, x, share, epsilon);
    if (line.leads()) all_moments[row] = moments;
    const Sums<T> sums = line.fold(
        Sums<T>{}, Add(),
        [&](T v, T g, T w) { return Sums<T>{g * w, g * w * moments.standard(v)}; }, x, grad,
        weight);
    line.map(
        to,
        [&](T v, T g, T w) {
          return moments.precision *
                 (g * w - (sums.first + moments.standard(v) * sums.second) * share);
        },
        x, grad, weight);
  });
  write_affine_grads<T>(rows, grads, kept.slice(1, 0, 1), kept.slice(1, 1, 1), {0}, out);
}

void layer_norm_grad(const Array& x, const Array& weight, const Array& grad, double epsilon,
                     const NormalizationGrads& out) {
  const Backend& on = kernels();
  const auto rows = [&](const Array& of) {
    return on.reshape(on.contiguous(of), {x.size() / weight.size(), weight.size()});
  };
  visit_real(x.dtype(), [&]<class T>() {
    layer_norm_grad_as<T>(rows(x), on.contiguous(weight), rows(grad), static_cast<T>(epsilon), out);
  });
}

/// A contiguous vector, shaped to broadcast along `axis` of `x`.
Array along(const Array& vector, const Array& x, int axis) {
  const Shape shape = Shape::filled(x.rank(), 1).replace(axis, vector.size());
  return vector.strided(shape, contiguous_strides(shape));
}

/// Only the host could decide on a second pass, so each pass adds up at every scale it may need.
template <class T>
void channel_moments_as(const Array& x, int axis, T epsilon, const Array& means,
                        const Array& variances, const Array& precisions) {
  using Range = FloatRange<T>;
  const Dims others = all_axes(x.rank()).erase(axis);
  const Array rough = along(fresh(means.shape(), means.dtype()), x, axis);
  const Array firsts = x.strided(rough.shape(), x.strides());
  const Folding<2> around_first(x.shape(), others, {&x, &firsts});
  const T share = T{1} / static_cast<T>(around_first.length);
  const T* from = pointer<T>(x);
  T* centre = pointer<T>(rough);
  // Adding up around the first element makes the mean of equal numbers exact.
  fold(
      around_first, Sums<T>{}, Add(),
      [=] UMIAK_DEVICE(Offsets<2> at, int64_t) {
        const T v = from[at[0]];
        const T pivot = from[at[1]];
        return Sums<T>{v - pivot, v * Range::kShrink - pivot * Range::kShrink};
      },
      [=, step = x.stride(axis)] UMIAK_DEVICE(int64_t i, Sums<T> sums) {
        const T pivot = from[i * step];
        centre[i] = math::isfinite(sums.first)
                        ? pivot + sums.first * share
                        : (pivot * Range::kShrink + sums.second * share) * Range::kGrow;
      });
  fold(
      Folding<2>(x.shape(), others, {&x, &rough}), AtScales<Sums<T>>{}, Add(),
      [=] UMIAK_DEVICE(Offsets<2> at, int64_t) {
        const T v = from[at[0]];
        const T middle = centre[at[1]];
        const T plain = v - middle;
        const T shrunk = v * Range::kShrink - middle * Range::kShrink;
        const T grown = plain * Range::kGrow;
        return AtScales<Sums<T>>{
            {plain, plain * plain}, {shrunk, shrunk * shrunk}, {grown, grown * grown}};
      },
      [=, mean = pointer<T>(means), variance = pointer<T>(variances),
       precision = pointer<T>(precisions)] UMIAK_DEVICE(int64_t i, AtScales<Sums<T>> sums) {
        auto found = ScaledMoments<T>::around(centre[i], sums.plain, share, 1);
        const T scale = Range::scale_for(found.mean, found.variance, epsilon);
        if (scale != 1) {
          found = ScaledMoments<T>::around(centre[i] * scale, scale < 1 ? sums.shrunk : sums.grown,
                                           share, scale);
        }
        mean[i] = found.mean / scale;
        variance[i] = found.variance / scale / scale;
        precision[i] = found.precision(epsilon);
      });
}

void channel_moments(const Array& x, int axis, double epsilon, const Array& mean,
                     const Array& variance, const Array& precision) {
  visit_real(x.dtype(), [&]<class T>() {
    channel_moments_as<T>(x, axis, static_cast<T>(epsilon), mean, variance, precision);
  });
}

struct Normalize {
  template <class T>
  constexpr T operator()(T x, T mean, T precision, T weight, T bias) const {
    return standardize(x, mean, precision * weight) + bias;
  }
};

void batch_norm(const Array& x, int axis, const ChannelTerms& terms, const Array& out) {
  const auto spread = [&](const Array& vector) { return along(vector, x, axis); };
  visit_real(x.dtype(), [&]<class T>() {
    map<T>(out, Normalize(), x, spread(terms.mean), spread(terms.precision), spread(terms.weight),
           spread(terms.bias));
  });
}

/// `share` is one over the elements of a channel, or zero if the moments are not those of x.
template <class T>
struct PullBack {
  T share;

  constexpr T operator()(T x, T grad, T mean, T precision, T weight, T weight_grad,
                         T bias_grad) const {
    if (share != 0) grad -= (bias_grad + standardize(x, mean, precision) * weight_grad) * share;
    return grad * (precision * weight);
  }
};

void batch_norm_grad(const Array& x, int axis, const ChannelTerms& terms, bool own_moments,
                     const Array& grad, const NormalizationGrads& out) {
  const auto spread = [&](const Array& vector) { return along(vector, x, axis); };
  const Array mean = spread(terms.mean);
  const Array precision = spread(terms.precision);
  visit_real(x.dtype(), [&]<class T>() {
    write_affine_grads<T>(x, grad, mean, precision, all_axes(x.rank()).erase(axis), out);
    const T share = own_moments ? static_cast<T>(x.shape(axis)) / static_cast<T>(x.size()) : 0;
    map<T>(out.x, PullBack<T>{share}, x, grad, mean, precision, spread(terms.weight),
           spread(out.weight), spread(out.bias));
  });
}

}  // namespace

void install(NormalizationKernels& table) {
  table.layer_norm.function = layer_norm;
  table.layer_norm_grad.function = layer_norm_grad;
  table.channel_moments.function = channel_moments;
  table.batch_norm.function = batch_norm;
  table.batch_norm_grad.function = batch_norm_grad;
}

}  // namespace umiak::cuda
