#include "umiak/ops/nn/activation.h"

#include <limits>
#include <numbers>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {

UMIAK_FIELDS_OF(Curve, form, slope, low, high)

namespace {

using Form = Curve::Form;

/// A formula that a program records under its own name, and that rounds a half dtype only once.
struct Activation {
  static constexpr bool keeps_lod = true;
  std::string_view name;
  Attributes settings;
  std::function<Tensor(const Tensor&)> formula;
  UMIAK_FIELDS(name, settings, formula)

  Spec infer(const Tensor& x) const {
    check_floating(Check{name}, x);
    return x.spec();
  }

  Tensor expand(const Tensor& x) const { return cast(formula(widen(Check{name}, x)), x.dtype()); }
};

Tensor activate(std::string_view name, const Tensor& x, Attributes settings,
                std::function<Tensor(const Tensor&)> formula) {
  return call(Activation{name, std::move(settings), std::move(formula)}, x);
}

struct Prelu {
  static constexpr std::string_view name = "prelu";
  static constexpr bool keeps_lod = true;
  Channels channels;
  UMIAK_FIELDS(channels)

  Spec infer(const Tensor& x, const Tensor& weight) const {
    const Check check{name};
    check_floating(check, x);
    check.value(weight.rank() <= 1, "the weight must be a vector, got shape ", weight.shape());
    if (weight.rank() == 1 && !agree(weight.shape(0), 1)) {
      const int64_t count = x.shape(channel_axis(check, x, channels));
      check.value(agree(weight.shape(0), count), "needs one weight, or one for each of ", count,
                  " channels, got ", weight.shape(0));
    }
    return x.spec();
  }

  Tensor expand(const Tensor& x, const Tensor& weight) const {
    const Check check{name};
    const Tensor wide = widen(check, x);
    const Shape shape =
        weight.size() == 1 ? Shape{} : shape_along(x, channel_axis(check, x, channels));
    const Tensor slope = reshape(cast(widen(check, weight), wide.dtype()), shape);
    return cast(where(greater_than(wide, 0), wide, wide * slope), x.dtype());
  }
};

/// The exponential never sees the positive elements, whose overflow would make the gradient NaN.
Tensor exponential_unit(const Tensor& x, double alpha, double rate) {
  const Tensor positive = greater_than(x, 0);
  return where(positive, x, alpha * expm1(where(positive, 0, x) * rate));
}

/// The slope in public ops, for gradients that have gradients of their own.
Tensor slope_of(const Curve& curve, const Tensor& x) {
  const auto gated = [](const Tensor& gate, const Tensor& rise) {
    return gate * (1 + (1 - gate) * rise);
  };
  const Tensor near = clip(x, -Curve::kSaturated, Curve::kSaturated);
  switch (curve.form) {
    case Form::Gelu: {
      const Tensor u = near / std::numbers::sqrt2;
      return scale(erf(u), 0.5, 0.5) + u * exp(-square(u)) * std::numbers::inv_sqrtpi;
    }
    case Form::TanhGelu:
      return gated(sigmoid(near * scale(square(near), Curve::kCubic, Curve::kLinear)),
                   near * scale(square(near), 3 * Curve::kCubic, Curve::kLinear));
    case Form::Silu:
      return gated(sigmoid(x), x);
    case Form::LeakyRelu:
      return where(less_than(x, 0), curve.slope, ones_like(x));
    case Form::HardTanh:
      return logical_and(greater_than(x, curve.low), less_than(x, curve.high));
    case Form::HardSwish:
      break;
  }
  return where(less_than(abs(x), 3), x / 3 + 0.5, cast(greater_than(x, 0), x.dtype()));
}

Fusion fusion_of(const Curve& curve) {
  return {.form = Fusion::Form::Map, .is_costly = curve.form <= Form::Silu};
}

/// The gradient of the op below, where that has no gradient of its own.
struct ActivationGrad {
  static constexpr std::string_view name = "activation_grad";
  static constexpr bool needs_values = true;
  static constexpr bool follows_layout = true;
  Curve curve;

  static Spec infer(const Tensor& x, const Tensor& /*grad*/) { return x.spec(); }
  Fusion fusion_for(const Tensor& /*x*/, const Tensor& /*grad*/) const { return fusion_of(curve); }
  void run(const Backend& on, const Array& x, const Array& grad, const Array& out) const {
    on.activate_grad(curve, x, grad, out);
  }
};

/// An activation that has a kernel.
struct ActivationKernel {
  static constexpr Keep keep = Keep::input(0);
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  std::string_view name;
  Curve curve;
  UMIAK_FIELDS(name, curve)

  static Spec infer(const Tensor& x) { return x.spec(); }
  Fusion fusion_for(const Tensor& /*x*/) const { return fusion_of(curve); }
  void run(const Backend& on, const Array& x, const Array& out) const {
    on.activate(curve, x, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    if (grad_enabled()) return {grad * slope_of(curve, widen(Check{name}, x))};
    return {call(ActivationGrad{curve}, x, grad)};
  }
};

Tensor activate_by_kernel(std::string_view name, const Tensor& x, const Curve& curve) {
  return cast(call(ActivationKernel{name, curve}, widen_on_cpu(Check{name}, x)), x.dtype());
}

struct GumbelSoftmax {
  static constexpr std::string_view name = "gumbel_softmax";
  static constexpr bool keeps_lod = true;
  double temperature;
  bool hard;
  int axis;
  UMIAK_FIELDS(temperature, hard, axis)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check_floating(check, x);
    check.value(temperature > 0, "temperature must be positive, got ", temperature);
    return x.spec();
  }

  Tensor expand(const Tensor& x) const {
    const Tensor logits = widen(Check{name}, x);
    const Tensor draws = uniform(logits.spec(), std::numeric_limits<float>::min(), 1);
    const Tensor soft = softmax((logits - log(-log(draws))) / temperature, axis);
    if (!hard || x.size() == 0) return cast(soft, x.dtype());
    const Tensor classes = reshape(arange(0, x.shape(axis), 1, DType::Int64), shape_along(x, axis));
    return cast(equal(classes, argmax(soft, axis, true)) + (soft - soft.detach()), x.dtype());
  }
};

}  // namespace

Tensor gelu(const Tensor& x, bool approximate) {
  return activate_by_kernel("gelu", x, {approximate ? Form::TanhGelu : Form::Gelu});
}

Tensor silu(const Tensor& x) { return activate_by_kernel("silu", x, {Form::Silu}); }

Tensor mish(const Tensor& x) {
  return activate("mish", x, {}, [](const Tensor& v) { return v * tanh(-log_sigmoid(-v)); });
}

Tensor leaky_relu(const Tensor& x, double slope) {
  return activate_by_kernel("leaky_relu", x, {Form::LeakyRelu, slope});
}

Tensor prelu(const Tensor& x, const Tensor& weight, Channels channels) {
  return call(Prelu{channels}, x, weight);
}

Tensor elu(const Tensor& x, double alpha) {
  return activate("elu", x, {{"alpha", Scalar(alpha)}},
                  [=](const Tensor& v) { return exponential_unit(v, alpha, 1); });
}

Tensor selu(const Tensor& x, double scale, double alpha) {
  const Check check{"selu"};
  check.value(scale > 1, "scale must be above 1, got ", scale);
  check.value(alpha >= 0, "alpha must not be negative, got ", alpha);
  return activate(check.op, x, {{"scale", Scalar(scale)}, {"alpha", Scalar(alpha)}},
                  [=](const Tensor& v) { return scale * exponential_unit(v, alpha, 1); });
}

Tensor celu(const Tensor& x, double alpha) {
  if (alpha == 0) Check{"celu"}.fail(ErrorKind::ZeroDivision, "alpha must not be zero");
  return activate("celu", x, {{"alpha", Scalar(alpha)}},
                  [=](const Tensor& v) { return exponential_unit(v, alpha, 1 / alpha); });
}

Tensor hardtanh(const Tensor& x, double min, double max) {
  Check{"hardtanh"}.value(min <= max, "min ", min, " is above max ", max);
  return activate_by_kernel("hardtanh", x, {Form::HardTanh, 0, min, max});
}

Tensor relu6(const Tensor& x) { return activate_by_kernel("relu6", x, {Form::HardTanh, 0, 0, 6}); }

Tensor hardsigmoid(const Tensor& x, double slope, double offset) {
  return activate("hardsigmoid", x, {{"slope", Scalar(slope)}, {"offset", Scalar(offset)}},
                  [=](const Tensor& v) { return hardtanh(scale(v, slope, offset), 0, 1); });
}

Tensor hardswish(const Tensor& x) { return activate_by_kernel("hardswish", x, {Form::HardSwish}); }

Tensor softplus(const Tensor& x, double beta, double threshold) {
  Check{"softplus"}.value(beta != 0, "beta must not be zero");
  return activate("softplus", x, {{"beta", Scalar(beta)}, {"threshold", Scalar(threshold)}},
                  [=](const Tensor& v) {
                    const Tensor mirrored = v * -beta;
                    return where(less_than(mirrored, -threshold), v, log_sigmoid(mirrored) / -beta);
                  });
}

Tensor softsign(const Tensor& x) {
  return activate("softsign", x, {}, [](const Tensor& v) { return v / (1 + abs(v)); });
}

Tensor hardshrink(const Tensor& x, double threshold) {
  return activate("hardshrink", x, {{"threshold", Scalar(threshold)}},
                  [=](const Tensor& v) { return where(less_than(abs(v), threshold), 0, v); });
}

Tensor softshrink(const Tensor& x, double threshold) {
  Check{"softshrink"}.value(threshold >= 0, "threshold must not be negative, got ", threshold);
  return activate("softshrink", x, {{"threshold", Scalar(threshold)}}, [=](const Tensor& v) {
    return where(less_equal(abs(v), threshold), 0, v - clip(v, -threshold, threshold));
  });
}

Tensor tanhshrink(const Tensor& x) {
  return activate("tanh_shrink", x, {}, [](const Tensor& v) { return v - tanh(v); });
}

Tensor thresholded_relu(const Tensor& x, double threshold, double value) {
  return activate("thresholded_relu", x,
                  {{"threshold", Scalar(threshold)}, {"value", Scalar(value)}},
                  [=](const Tensor& v) { return where(less_equal(v, threshold), value, v); });
}

Tensor glu(const Tensor& x, int64_t axis) {
  const Check check{"glu"};
  const int64_t size = x.shape(check.axis(axis, x.rank()));
  check.value(size == kUnknown || size % 2 == 0, "axis ", axis, " has the odd size ", size);
  const Tensors halves = split(widen(check, x), 2, axis);
  return cast(halves[0] * sigmoid(halves[1]), x.dtype());
}

Tensor gumbel_softmax(const Tensor& x, double temperature, bool hard, int64_t axis) {
  return call(GumbelSoftmax{temperature, hard, Check{GumbelSoftmax::name}.axis(axis, x.rank())}, x);
}

}  // namespace umiak
