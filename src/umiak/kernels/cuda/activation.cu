#include <numbers>

#include "umiak/kernels/cuda/draws.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {
namespace {

template <class T>
class Tracer {
 public:
  explicit Tracer(const Curve& curve)
      : form_(curve.form),
        slope_(static_cast<T>(curve.slope)),
        low_(static_cast<T>(curve.low)),
        high_(static_cast<T>(curve.high)) {}

  UMIAK_DEVICE T operator()(T x) const { return point(x).value; }
  UMIAK_DEVICE T operator()(T x, T grad) const { return point(x).slope * grad; }

 private:
  using Form = Curve::Form;

  struct Point {
    T value;
    T slope;
  };

  static constexpr T held(T x, T low, T high) { return x < low ? low : x > high ? high : x; }

  /// `x * sigmoid(u)`, where `rise` is x times the slope of u.
  UMIAK_DEVICE static Point gated(T x, T u, T rise) {
    const T gate = element::sigmoid(u);
    return {x * gate, (gate - gate * gate) * rise + gate};
  }

  UMIAK_DEVICE Point point(T x) const {
    constexpr auto kFar = static_cast<T>(Curve::kSaturated);
    const T near = held(x, -kFar, kFar);
    switch (form_) {
      case Form::Gelu: {
        constexpr auto kScale = static_cast<T>(1 / std::numbers::sqrt2);
        constexpr auto kScaleRest = static_cast<T>(1 / std::numbers::sqrt2 - kScale);
        constexpr auto kRise = static_cast<T>(std::numbers::inv_sqrtpi);
        constexpr auto kPeak = static_cast<T>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
        const T bell = math::exp(-near * near / 2);
        // Far in the tail, erfc magnifies the rounding of its argument.
        const T scaled = near * kScale;
        const T rounding = math::fma(near, kScale, -scaled) + near * kScaleRest;
        const T gate = math::erfc(-scaled) / 2 + rounding * kRise * bell;
        return {x * gate, near * kPeak * bell + gate};
      }
      case Form::TanhGelu: {
        const T linear = near * static_cast<T>(Curve::kLinear);
        const T cubic = near * near * near * static_cast<T>(Curve::kCubic);
        return gated(x, linear + cubic, linear + 3 * cubic);
      }
      case Form::Silu:
        return gated(x, x, x);
      case Form::LeakyRelu:
        return x < 0 ? Point{x * slope_, slope_} : Point{x, 1};
      case Form::HardTanh:
        return {held(x, low_, high_), x > low_ && x < high_ ? T{1} : T{0}};
      case Form::HardSwish:
        break;
    }
    const T gate = held(x + 3, 0, 6) / 6;
    return {x * gate, math::abs(x) < 3 ? x / 6 + gate : gate};
  }

  Form form_;
  T slope_;
  T low_;
  T high_;
};

void activate(const Curve& curve, const Array& x, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, Tracer<T>(curve), x); });
}

void activate_grad(const Curve& curve, const Array& x, const Array& grad, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { map<T>(out, Tracer<T>(curve), x, grad); });
}

/// A thread draws `kPack` neighbouring blocks, whose values then form whole packs.
template <class T>
void drop_as(RandomStream stream, float p, T gain, const Array& x, const Array& out) {
  using Drawn = Draws<float>;
  const int64_t size = out.size();
  launch(Drawn::blocks_for(size) / kPack,
         [=, from = Elements<T>(x), to = Elements<T>(out)] UMIAK_DEVICE(int64_t item) {
           const auto draw = [&](int k) { return Drawn(stream, item * kPack + k, size); };
           const std::array draws{draw(0), draw(1), draw(2), draw(3)};
           UMIAK_UNROLL for (int j = 0; j < Drawn::kCount; ++j) {
             const int64_t first = draws[0].at.offset + j * Drawn::kGap;
             if (first >= size) break;
             const Stretch at{first, 1, pack_size(0, size - first)};
             Pack<T> pack = from.load(at);
             UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
               pack[k] = draws[k].values[j] >= p ? pack[k] * gain : 0;
             }
             to.store(pack, at);
           }
         });
}

void drop(RandomStream stream, double p, double gain, const Array& x, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() {
    drop_as(stream, static_cast<float>(p), static_cast<T>(gain), kernels().contiguous(x), out);
  });
}

}  // namespace

void install(ActivationKernels& table) {
  table.activate.function = activate;
  table.activate_grad.function = activate_grad;
  table.drop.function = drop;
}

}  // namespace umiak::cuda
