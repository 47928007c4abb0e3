// The operators of quantised models. They hold levels in floats, and a scale is the magnitude that
// the highest level stands for. Each multiplies in Paddle's order, on which a tie depends.

#include "umiak/named_ops/quantization.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

double highest_level(Op op, int64_t bits) {
  op.check.value(bits >= 2 && bits <= 16, "needs from 2 to 16 bits, got ", bits);
  return (1 << (bits - 1)) - 1;
}

void require_inference(Op op) {
  if (!op.flag("is_test", true))
    op.check.fail(ErrorKind::NotImplemented, "umiak does not learn scales, so is_test must be set");
}

/// The scales, shaped to broadcast along an axis of `x`. Without one there is a single scale.
Tensor along(Op op, const Tensor& scales, const Tensor& x, int64_t axis = -1) {
  if (scales.size() == 1) return reshape(scales.detach(), {});
  op.check.value(
      axis >= 0 && axis < x.rank() && agree({scales.size()}, {x.shape(static_cast<int>(axis))}),
      "cannot apply scales of shape ", scales.shape(), " to axis ", axis, " of shape ", x.shape());
  return reshape(scales.detach(), Shape::filled(x.rank(), 1).replace(static_cast<int>(axis), -1));
}

Tensor quantize(Op op, const Tensor& scale) {
  const auto [low, high, ties_to_even] = levels_of(op);
  const Tensor x = op.dense("X").detach();
  op.check.type(is_inexact(x.dtype()), "needs floats, got ", x.dtype());
  const Tensor factor =
      reciprocal(where(less_equal(scale, kLeastScale), scale + 1e-6, scale)) * high;
  if (ties_to_even) return clip(round(x * factor), low, high);
  return round_outward(maximum(minimum(x, scale), -scale) * factor);
}

Tensor dequantize(const Tensor& levels, const Tensor& scale, double range) {
  return cast(levels, scale.dtype()) * scale / range;
}

/// Its gradient passes straight through.
Tensor round_trip(Op op, const Tensor& scale) {
  const Tensor x = op.dense("X");
  const Tensor y = dequantize(quantize(op, scale), scale, levels_of(op).high);
  if (!grad_enabled() || !x.needs_gradient()) return y;
  return y + where(isfinite(x), x - x.detach(), 0);
}

template <Tensor (*kRound)(Op, const Tensor&)>
Tensor by_stored_scale(Op op) {
  require_inference(op);
  return kRound(op, along(op, op.dense("InScale"), op.dense("X")));
}

/// Also gives the scales, which are the largest magnitudes.
template <Tensor (*kRound)(Op, const Tensor&), bool kByChannel>
Tensors by_measured_scale(Op op) {
  const Tensor sizes = abs(op.dense("X").detach());
  const int axis = kByChannel ? op.check.axis(op.integer("quant_axis", 0), sizes.rank()) : -1;
  const Tensor lines = kByChannel ? moveaxis(sizes, {axis}, {0}) : unsqueeze(sizes, {0});
  const Tensor scales = max(flatten(unsqueeze(lines, {-1}), 1), {1});
  return {kRound(op, along(op, scales, sizes, axis)), scales};
}

Tensors by_channel_scales(Op op) {
  if (!op.has_input("InScale")) return by_measured_scale<quantize, true>(op);
  const Tensor scales = op.dense("InScale");
  return {quantize(op, along(op, scales, op.dense("X"), op.integer("quant_axis", 0))), scales};
}

Tensor linear_scale(Op op) {
  return along(op, op.dense("Scale"), op.dense("X"), op.integer("quant_axis", 0));
}

Tensor quantize_linear(Op op) {
  require_inference(op);
  return op.flag("only_observer", false) ? op.dense("X") : quantize(op, linear_scale(op));
}

Tensor dequantize_linear(Op op) {
  if (op.flag("only_observer", false)) return op.dense("X");
  return dequantize(op.dense("X"), linear_scale(op), levels_of(op).high);
}

Tensor dequantize_range(Op op) {
  const Tensor x = op.dense("X");
  return dequantize(x, along(op, op.dense("Scale"), x), op.real("max_range"));
}

/// With a second scale, X is a product, and that is the scale of its input.
Tensor dequantize_channels(Op op) {
  const Tensor x = op.dense("X");
  const Tensors scales = op.inputs("Scales");
  const std::vector<int64_t> bits = op.integers("quant_bits", {8});
  op.check.value(!scales.empty() && scales.size() <= std::min<size_t>(bits.size(), 2),
                 "needs one or two scales, and the bits of each");
  const double range = highest_level(op, bits[0]);
  if (scales.size() == 1)
    return dequantize(x, along(op, scales[0], x, op.integer("quant_axis", 0)), range);
  return dequantize(x * along(op, scales[0], x, op.integer("x_num_col_dims", 1)),
                    along(op, scales[1], x), range * highest_level(op, bits[1]));
}

/// The highest bit of each int8 is a sign, and the others are a position among the magnitudes.
Tensor dequantize_log(Op op) {
  const Tensor codes = cast(op.dense("X"), DType::Int64);
  const Tensor sizes =
      reshaped(gather(op.dense("Dict"), flatten(bitwise_and(codes, 127))), codes.shape());
  return where(less_than(codes, 0), -sizes, sizes);
}

Tensor observe(Op op) {
  require_inference(op);
  return op.dense("X");
}

}  // namespace

Tensor round_outward(const Tensor& x) { return trunc(x) + trunc((x - trunc(x)) * 2); }

Levels levels_of(Op op) {
  const double high = op.real("qmax", highest_level(op, op.integer("bit_length", 8)));
  if (high == 448 || high == 57344)
    op.check.fail(ErrorKind::NotImplemented, "umiak does not quantise to float8");
  op.check.value(high >= 1, "qmax must be positive, got ", high);
  const bool ties_to_even = op.integer("round_type", op.check.op.ends_with("linear") ? 0 : 1) == 0;
  return {ties_to_even ? op.real("qmin", -high - 1) : -high, high, ties_to_even};
}

void register_quantization() {
  // Paddle's kernels never read ZeroPoint. What only training writes is not among the outputs.
  const Names linear_inputs = "X Scale ZeroPoint InAccum InState";
  const Names linear =
      "quant_axis bit_length qmin qmax round_type is_test only_observer moving_rate";
  register_operator({"quantize_linear", linear_inputs, "Y", linear, quantize_linear});
  register_operator({"dequantize_linear", linear_inputs, "Y", linear, dequantize_linear});

  const auto stored = [](std::string_view type, OperatorBody body) {
    register_operator({type, "X InScale InAccum InState Iter", "Out",
                       "bit_length round_type is_test moving_rate window_size", body});
  };
  stored("fake_quantize_range_abs_max", by_stored_scale<quantize>);
  stored("fake_quantize_moving_average_abs_max", by_stored_scale<quantize>);
  stored("fake_quantize_dequantize_moving_average_abs_max", by_stored_scale<round_trip>);
  register_operator(
      {"moving_average_abs_max_scale", "X InAccum InState", "Out", "moving_rate is_test", observe});

  const auto measured = [](std::string_view type, const Names& attributes, OperatorBody body) {
    register_operator({type, "X", "Out OutScale", attributes, body});
  };
  const Names whole = "bit_length round_type";
  const Names by_channel = "bit_length round_type quant_axis";
  measured("fake_quantize_abs_max", whole, by_measured_scale<quantize, false>);
  measured("fake_quantize_dequantize_abs_max", whole, by_measured_scale<round_trip, false>);
  register_operator({"fake_channel_wise_quantize_abs_max", "X InScale", "Out OutScale", by_channel,
                     by_channel_scales});
  measured("fake_channel_wise_quantize_dequantize_abs_max", by_channel,
           by_measured_scale<round_trip, true>);

  for (const std::string_view type : {"fake_dequantize_max_abs", "dequantize_abs_max"})
    register_operator({type, "X Scale", "Out", "max_range", dequantize_range});
  register_operator({"fake_channel_wise_dequantize_max_abs", "X Scales", "Out",
                     "quant_bits quant_axis x_num_col_dims", dequantize_channels});
  register_operator({"dequantize_log", "X Dict", "Out", "", dequantize_log});
}

}  // namespace umiak::operators
