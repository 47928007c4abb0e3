#include "umiak/kernels/cuda/lines.h"
#include "umiak/kernels/cuda/map.h"

namespace umiak::cuda {
namespace {

template <class T>
struct Moments {
  /// A float32 sum of large elements leaves the mean a little off, which the deviations show.
  UMIAK_DEVICE Moments(const Line& line, const T* x, T share, T epsilon) {
    const T rough = line.fold(T{0}, Add(), [](T v) { return v; }, x) * share;
    const Sums<T> sums = line.fold(
        Sums<T>{}, Add(), [&](T v) { return Sums<T>{v - rough, (v - rough) * (v - rough)}; }, x);
    const T rest = sums.first * share;
    mean = rough + rest;
    precision = 1 / math::sqrt(math::fdim(sums.second * share, rest * rest) + epsilon);
  }

  constexpr T standard(T x) const { return (x - mean) * precision; }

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
        return Sums<T>{g * ((from[0][at[0]] - from[2][at[2]]) * from[3][at[3]]), g};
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

template <class T>
void channel_moments_as(const Array& x, int axis, const Array& means, const Array& variances) {
  const Dims others = all_axes(x.rank()).erase(axis);
  const Array rough = along(fresh(means.shape(), means.dtype()), x, axis);
  kernels().reduce(Reduction::Mean, x, others, rough);
  const Folding<2> over(x.shape(), others, {&x, &rough});
  const T share = T{1} / static_cast<T>(over.length);
  const T* centre = pointer<T>(rough);
  fold(
      over, Sums<T>{}, Add(),
      [=, from = pointer<T>(x)] UMIAK_DEVICE(Offsets<2> at, int64_t) {
        const T deviation = from[at[0]] - centre[at[1]];
        return Sums<T>{deviation, deviation * deviation};
      },
      [=, mean = pointer<T>(means), variance = pointer<T>(variances)] UMIAK_DEVICE(int64_t i,
                                                                                   Sums<T> sums) {
        const T rest = sums.first * share;
        mean[i] = centre[i] + rest;
        variance[i] = math::fdim(sums.second * share, rest * rest);
      });
}

void channel_moments(const Array& x, int axis, const Array& mean, const Array& variance) {
  visit_real(x.dtype(), [&]<class T>() { channel_moments_as<T>(x, axis, mean, variance); });
}

struct Normalize {
  template <class T>
  constexpr T operator()(T x, T mean, T precision, T weight, T bias) const {
    return (x - mean) * (precision * weight) + bias;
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
    if (share != 0) grad -= (bias_grad + (x - mean) * precision * weight_grad) * share;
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
