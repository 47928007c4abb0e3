#include "umiak/kernels/cuda/lines.h"
#include "umiak/kernels/cuda/moments.h"

namespace umiak::cuda {
namespace {

template <class T>
struct Moments {
  template <class AnyLine, class Held>
  UMIAK_DEVICE Moments(const AnyLine& line, const Held& x, T first, T share, T epsilon) {
    const auto sum = [&](auto term) { return line.fold(decltype(term(first)){}, Add(), term, x); };
    auto found = ScaledMoments<T>::measure(sum, first, share, 1);
    // The whole team has the same moments, and so takes the same branch.
    const T scale = FloatRange<T>::scale_for(found.mean, found.variance, epsilon);
    if (scale != 1) found = ScaledMoments<T>::measure(sum, first, share, scale);
    mean = scale == 1 ? found.mean : found.mean / scale;
    precision = found.precision(epsilon);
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
  const Elements<T> from(input);
  const Shared<T> weight{pointer<T>(weights)};
  const Shared<T> bias{pointer<T>(biases)};
  const Elements<T> to(out);
  launch_lines<T>(
      {out.size() / width, width}, 1, [=] UMIAK_DEVICE(int64_t /*row*/, const auto& line) {
        const auto x = line.hold(from);
        const Moments<T> moments(line, x, from.load(line.offset(0)), share, epsilon);
        line.map(to, [&](T v, T w, T b) { return moments.standard(v) * w + b; }, x, weight, bias);
      });
}

/// `rows` and `grads` are matrices.
template <class T>
void layer_norm_grad_as(const Array& rows, const Array& weights, const Array& grads, T epsilon,
                        const NormalizationGrads& out) {
  const T share = T{1} / static_cast<T>(weights.size());
  const Array kept = fresh({rows.shape(0), 2}, dtype_of<T>());
  const Elements<T> from(rows);
  const Elements<T> from_grads(grads);
  const Shared<T> weight{pointer<T>(weights)};
  auto* all_moments = pointer<Moments<T>>(kept);
  const Elements<T> to(out.x);
  launch_lines<T>(rows.shape(), 1, [=] UMIAK_DEVICE(int64_t row, const auto& line) {
    const auto x = line.hold(from);
    const auto grad = line.hold(from_grads);
    const Moments<T> moments(line, x, from.load(line.offset(0)), share, epsilon);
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

  const Array means = kept.slice(1, 0, 1);
  const Array precisions = kept.slice(1, 1, 1);
  fold_elements<T, 4>(rows.shape(), {0}, {&rows, &grads, &means, &precisions}, Sums<T>{}, Add(),
                      for_every_result([] UMIAK_DEVICE(const std::array<T, 4>& at) {
                        return Sums<T>{at[1] * standardize(at[0], at[2], at[3]), at[1]};
                      }),
                      AffineGrads<T>(out));
}

}  // namespace

void layer_norm(const Array& x, const Array& weight, const Array& bias, double epsilon,
                const Array& out) {
  visit_real(out.dtype(), [&]<class T>() {
    layer_norm_as<T>(dense_and_aligned(x), dense_and_aligned(weight), dense_and_aligned(bias),
                     static_cast<T>(epsilon), out);
  });
}

void layer_norm_grad(const Array& x, const Array& weight, const Array& grad, double epsilon,
                     const NormalizationGrads& out) {
  const auto rows = [&](const Array& of) {
    return kernels().reshape(dense_and_aligned(of), {x.size() / weight.size(), weight.size()});
  };
  visit_real(x.dtype(), [&]<class T>() {
    layer_norm_grad_as<T>(rows(x), dense_and_aligned(weight), rows(grad), static_cast<T>(epsilon),
                          out);
  });
}

}  // namespace umiak::cuda
