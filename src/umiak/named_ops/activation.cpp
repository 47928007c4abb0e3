// Functions of one tensor's elements.

#include "umiak/ops/nn/activation.h"

#include <cmath>

#include "umiak/core/generator.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/named_ops/quantization.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/elementwise/special.h"
#include "umiak/ops/nn/dropout.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

template <Tensor (*Function)(const Tensor&)>
Tensor plain(Op op) {
  return Function(op.dense("X"));
}

template <UnaryOp... Kinds>
void register_unary() {
  (register_operator(
       {name_of(Kinds), "X", "Out", "", [](Op op) { return unary(Kinds, op.dense("X")); }}),
   ...);
}

void register_map(std::string_view type, Names attributes, OperatorBody::Function body) {
  register_operator({type, "X", "Out", std::move(attributes), body});
}

/// Halves go away from zero, unless an attribute says otherwise.
Tensor round_elements(Op op) {
  const Tensor x = op.dense("X");
  const int64_t decimals = op.integer("decimals", 0);
  if (op.flag("ties_to_even", false)) return round(x, decimals);
  const double unit = std::pow(10, decimals);
  const Tensor scaled = decimals == 0 ? x : x * unit;
  const Tensor rounded = decimals == 0 ? round_outward(x) : round_outward(scaled) / unit;
  // An infinity, or a value too large to scale, has no digits to drop.
  return where(isfinite(scaled), rounded, x.detach());
}

Tensor soft_gated(Op op) {
  const Tensor x = op.dense("X");
  const double threshold = op.real("threshold", 20);
  return threshold == 20 ? mish(x) : x * tanh(softplus(x, 1, threshold));
}

/// Without Y, the gate and what it passes are the halves of the last axis.
Tensor gated_by_silu(Op op) {
  const Tensors parts =
      op.has_input("Y") ? Tensors{op.dense("X"), op.dense("Y")} : split(op.dense("X"), 2, -1);
  return silu(parts[0]) * parts[1];
}

/// The largest of each run of `groups` channels.
Tensor largest_of_groups(Op op) {
  const Tensor x = op.dense("X");
  const int axis = op.check.axis(op.integer("axis", 1), x.rank());
  const int64_t groups = op.integer("groups");
  op.check.value(groups > 0, "groups must be positive, got ", groups);
  const int64_t runs = x.shape(axis) == kUnknown ? kUnknown : x.shape(axis) / groups;
  return max(reshaped(x, x.shape().splice(axis, axis + 1, {runs, groups})), {axis + 1});
}

Tensor hard_swish(Op op) {
  const Tensor x = op.dense("X");
  const double threshold = op.real("threshold", 6);
  const double scale = op.real("scale", 6);
  const double offset = op.real("offset", 3);
  if (threshold == 6 && scale == 6 && offset == 3) return hardswish(x);
  return x * hardtanh(x + offset, 0, threshold) / scale;
}

Tensor swish(Op op) {
  const Tensor x = op.dense("X");
  const double beta = op.real("beta", 1);
  return beta == 1 ? silu(x) : x * sigmoid(x * beta);
}

Tensor parametric_relu(Op op) {
  const Tensor x = op.dense("X");
  const Tensor alpha = op.dense("Alpha");
  if (choice(op, "mode", "all channel element") < 2) {
    return prelu(x, flatten(alpha),
                 has_channels_last(op, "data_format") ? Channels::Last : Channels::First);
  }
  return where(greater_than(x, 0), x, x * alpha);
}

Tensor clip_elements(Op op) {
  const Tensor x = op.dense("X");
  const auto bound = [&](std::string_view slot,
                         std::string_view attribute) -> std::optional<Operand> {
    if (op.has_input(slot)) return cast(reshape(op.dense(slot), {}), x.dtype());
    const Scalar limit = op.scalar(attribute);
    if (!is_integer(x.dtype())) return limit.real();
    // An open side is stated as a number at or past the end of the dtype's range.
    if (std::abs(limit.real()) >= std::ldexp(1, static_cast<int>(8 * item_size(x.dtype())) - 1) &&
        x.dtype() != DType::UInt8)
      return std::nullopt;
    return limit.integer();
  };
  return clip(x, bound("Min", "min"), bound("Max", "max"));
}

Tensor power(Op op) {
  const Tensor x = op.dense("X");
  return cast(pow(x, real_in(op, "FactorTensor", "factor", 1, 1)), x.dtype());
}

Tensors drop(Op op) {
  const bool scales_up =
      choice(op, "dropout_implementation", "downgrade_in_infer upscale_in_train") == 1;
  const bool is_seeded = op.flag("fix_seed", false) || op.has_input("Seed");
  const FixedSeed seed(is_seeded ? (integer_in(op, "Seed", "seed", 0) * 2) | 1 : 0);
  return {dropout(op.dense("X"), {op.real("dropout_prob", 0.5),
                                  {},
                                  !op.flag("is_test", false),
                                  scales_up ? DropoutMode::Upscale : DropoutMode::Downscale})};
}

}  // namespace

void register_activation() {
  using enum UnaryOp;
  register_unary<Abs, Acos, Asin, Atan, Ceil, Cos, Erf, Exp, Floor, Log, Log1p, LogicalNot,
                 Reciprocal, Relu, Rsqrt, Sigmoid, Sign, Sin, Square, Tanh>();
  register_unary<Acosh, Angle, Asinh, Atanh, BitwiseNot, Conj, Cosh, Expm1, Imag, Log10, Log2, Sinh,
                 Tan, Trunc, Digamma, Erfinv, Lgamma>();
  register_map("logsigmoid", "", plain<log_sigmoid>);
  register_map("isfinite_v2", "", plain<isfinite>);
  register_map("isinf_v2", "", plain<isinf>);
  register_map("isnan_v2", "", plain<isnan>);
  register_map("real", "", plain<real>);
  register_map("silu", "", plain<silu>);
  register_map("round", "decimals ties_to_even", round_elements);
  register_map("logit", "eps", [](Op op) { return logit(op.dense("X"), op.real("eps", 1e-6)); });
  register_map("mish", "threshold", soft_gated);
  register_map("maxout", "groups axis", largest_of_groups);
  register_map("celu", "alpha", [](Op op) { return celu(op.dense("X"), op.real("alpha", 1)); });
  register_map("log_softmax", "axis",
               [](Op op) { return log_softmax(op.dense("X"), op.integer("axis", -1)); });
  register_map("softsign", "", plain<softsign>);
  register_map("tanh_shrink", "", plain<tanhshrink>);
  register_map("hard_swish", "threshold scale offset", hard_swish);
  register_map("swish", "beta", swish);
  register_map("softplus", "beta threshold", [](Op op) {
    return softplus(op.dense("X"), op.real("beta", 1), op.real("threshold", 20));
  });
  register_map("soft_relu", "threshold", [](Op op) {
    const double bound = op.real("threshold", 40);
    return softplus(hardtanh(op.dense("X"), -bound, bound), 1, 20);
  });
  register_map("brelu", "t_min t_max", [](Op op) {
    return hardtanh(op.dense("X"), op.real("t_min", 0), op.real("t_max", 24));
  });
  register_map("relu6", "threshold",
               [](Op op) { return hardtanh(op.dense("X"), 0, op.real("threshold", 6)); });
  register_map("elu", "alpha", [](Op op) { return elu(op.dense("X"), op.real("alpha", 1)); });
  register_map("selu", "scale alpha", [](Op op) {
    return selu(op.dense("X"), op.real("scale", 1.0507009873554805),
                op.real("alpha", 1.6732632423543772));
  });
  register_map("gelu", "approximate",
               [](Op op) { return gelu(op.dense("X"), op.flag("approximate", false)); });
  register_map("leaky_relu", "alpha",
               [](Op op) { return leaky_relu(op.dense("X"), op.real("alpha", 0.02)); });
  register_map("hard_sigmoid", "slope offset", [](Op op) {
    return hardsigmoid(op.dense("X"), op.real("slope", 0.2), op.real("offset", 0.5));
  });
  register_map("hard_shrink", "threshold",
               [](Op op) { return hardshrink(op.dense("X"), op.real("threshold", 0.5)); });
  register_map("softshrink", "lambda",
               [](Op op) { return softshrink(op.dense("X"), op.real("lambda", 0.5)); });
  register_map("thresholded_relu", "threshold value", [](Op op) {
    return thresholded_relu(op.dense("X"), op.real("threshold", 1), op.real("value", 0));
  });
  register_map("stanh", "scale_a scale_b", [](Op op) {
    return tanh(op.dense("X") * op.real("scale_a", 0.67)) * op.real("scale_b", 1.7159);
  });
  register_map("softmax", "axis",
               [](Op op) { return softmax(op.dense("X"), op.integer("axis", -1)); });
  register_map("cast", "in_dtype out_dtype", [](Op op) {
    const Tensor x = op.dense("X");
    return cast(x, op.dtype("out_dtype", x.dtype()));
  });
  register_map("increment", "step",
               [](Op op) { return scale(op.dense("X"), 1, op.scalar("step", 1)); });
  register_operator({"swiglu", "X Y", "Out", "", gated_by_silu});
  register_operator({"prelu", "X Alpha", "Out", "mode data_format", parametric_relu});
  register_operator({"clip", "X Min Max", "Out", "min max", clip_elements});
  register_operator({"pow", "X FactorTensor", "Out", "factor", power});
  register_operator({"dropout", "X Seed", "Out Mask",
                     "dropout_prob dropout_implementation is_test fix_seed seed", drop});
}

}  // namespace umiak::operators
