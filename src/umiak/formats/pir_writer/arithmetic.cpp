// Elementwise ops and products. PIR's take operands of one dtype, and compute in it.

#include <cmath>

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/einsum.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// Paddle has few kernels for bools and narrow integers.
DType at_least_int32(DType dtype) { return std::max(dtype, DType::Int32); }

Tensor write_unary(const Call& call) {
  const DType dtype = is_complex(call.x().dtype()) ? call.x().dtype() : call.out().dtype;
  return emit(call.type, {cast(call.x(), dtype)}, {}, call.out());
}

Tensor write_binary(const Call& call) {
  const auto side_at = [&](int side, const Tensor& given) {
    return call.has("number") && call.integer("number_side") == side ? call.number("number")
                                                                     : given;
  };
  const Operand x = side_at(0, call.inputs.front());
  const Operand y = side_at(1, call.inputs.back());
  const DType result = call.out().dtype;
  DType dtype = is_inexact(result) ? result : result_type(x, y);
  if (call.type == "complex") {
    dtype = real_dtype(result);
  } else if (call.type.starts_with("logical")) {
    dtype = DType::Bool;
  } else if (call.type.starts_with("bitwise")) {
    dtype = result;
  } else if (!is_inexact(dtype)) {
    for (const Operand& side : {x, y}) {
      const bool is_wide = side.is_tensor() ? side.tensor().dtype() == DType::Int64
                                            : !std::in_range<int32_t>(side.scalar().integer());
      dtype = is_wide ? DType::Int64 : at_least_int32(dtype);
    }
  }
  const auto operand = [&](const Operand& side) {
    return side.is_tensor() ? cast(side.tensor(), dtype) : scalar(side, dtype);
  };
  const bool compares = call.type.ends_with("equal") || call.type.ends_with("than");
  Settings settings;
  if (call.type.ends_with("shift")) settings.emplace_back("is_arithmetic", true);
  Tensors sides{operand(x), operand(y)};
  if (call.type == "complex") return emit("complex", {sides[0], sides[1]}, {}, call.out());
  if (call.type == "atan2") sides = broadcast(sides);
  return cast(emit(call.type == "pow" ? "elementwise_pow" : call.type, {sides[0], sides[1]},
                   settings, {call.out().shape, compares ? DType::Bool : dtype}),
              result);
}

Tensor write_where(const Call& call) {
  const DType dtype = at_least_int32(call.out().dtype);
  const auto branch = [&](std::string_view name, const Tensor& given) {
    return call.has(name) ? scalar(call.number(name), dtype) : cast(given, dtype);
  };
  const Tensor& first = call.inputs[std::min<size_t>(1, call.inputs.size() - 1)];
  const Tensors all =
      broadcast(Tensors{call.x(), branch("x", first), branch("y", call.inputs.back())});
  return cast(emit("where", {all[0], all[1], all[2]}, {}, {call.out().shape, dtype}),
              call.out().dtype);
}

Tensor write_clip(const Call& call) {
  const DType dtype = call.out().dtype;
  Tensor x = cast(call.x(), dtype);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Operand low = call.has("min") ? call.number("min") : -kInfinity;
  const Operand high = call.has("max") ? call.number("max") : kInfinity;
  if (is_floating(dtype)) {
    return emit("clip", {x, argument(low, dtype), argument(high, dtype)}, {}, call.out());
  }
  const auto binds = [](const Operand& bound) { return !std::isinf(bound.scalar().real()); };
  if (binds(low)) x = maximum(x, low);
  return binds(high) ? minimum(x, high) : x;
}

Tensor write_prelu(const Call& call) {
  const Tensor weight = cast(flatten(call.inputs[1]), call.x().dtype());
  require(weight.size() != kUnknown, "the number of its weights is unknown");
  return emit(
      "prelu", {call.x(), weight},
      {{"data_format", call.text("channels")}, {"mode", weight.size() == 1 ? "all" : "channel"}},
      call.out());
}

/// PIR's takes one or two operands.
Tensor write_einsum(const Call& call) {
  const std::string& equation = call.text("equation");
  require(std::ranges::max(equation) <= 'z', "it has more than 26 labels");
  if (call.inputs.size() > 2) {
    const size_t cut = equation.find(',', equation.find(',') + 1);
    const std::string pair = equation.substr(0, cut);
    const std::string rest = equation.substr(cut);
    std::string kept;
    for (char label = 'a'; label <= 'z'; ++label) {
      if (std::ranges::count(pair, label) > 0 && std::ranges::count(rest, label) > 0) kept += label;
    }
    Tensors fewer = call.inputs_from(1);
    fewer[0] = einsum(pair + "->" + kept, call.inputs.first(2));
    return einsum(kept + rest, fewer);
  }
  Specs operands;
  for (const Tensor& x : call.inputs) operands.push_back(x.spec());
  const Specs cache(operands.size(), {{}, call.out().dtype});
  return emit_several("einsum", {call.inputs_from(0)}, {{"equation", equation}},
                      {call.out(), cache, operands})[0];
}

Tensor write_with(const Call& call, Settings settings) {
  return emit(call.type, {call.inputs.begin(), call.inputs.end()}, std::move(settings), call.out());
}

}  // namespace

Rules arithmetic_rules() {
  using C = const Call&;
  return {
      {"abs sign square sqrt rsqrt reciprocal exp expm1 log log2 log10 log1p sin cos tan asin acos "
       "atan sinh cosh tanh asinh acosh atanh erf sigmoid logsigmoid floor ceil trunc logical_not "
       "bitwise_not erfinv lgamma digamma silu hardswish relu6",
       write_unary},
      {"hardtanh",
       +[](C c) {
         return write_with(c, {{"t_min", static_cast<float>(c.real("low"))},
                               {"t_max", static_cast<float>(c.real("high"))}});
       }},
      {"add subtract multiply divide floor_divide remainder pow maximum minimum fmax fmin atan2 "
       "complex heaviside "
       "equal not_equal less_than less_equal greater_than greater_equal logical_and logical_or "
       "logical_xor bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
       write_binary},
      {"neg", +[](C c) { return c.x() * -1; }},
      {"relu",
       +[](C c) { return is_floating(c.x().dtype()) ? write_unary(c) : maximum(c.x(), false); }},
      {"isnan isinf isfinite",
       +[](C c) { return emit(c.type, {cast(c.x(), inexact_dtype(c.x().dtype()))}, {}, c.out()); }},
      {"round", +[](C c) { return write_with(c, {{"decimals", 0}}); }},
      {"polygamma",
       +[](C c) {
         return emit(c.type, {cast(c.x(), c.out().dtype)}, {{"n", c.integer("number")}}, c.out());
       }},
      {"where", write_where},
      {"clip", write_clip},
      {"gelu",
       +[](C c) {
         return write_with(
             c, {{"approximate", c.choice<Curve::Form>("form") == Curve::Form::TanhGelu}});
       }},
      {"mish", +[](C c) { return write_with(c, {{"lambda", 20.0F}}); }},
      {"leaky_relu", +[](C c) { return write_with(c, {{"negative_slope", c.real("slope")}}); }},
      {"prelu", write_prelu},
      {"softmax log_softmax",
       +[](C c) {
         // Paddle's passes know attention by an axis of -1.
         const int axis = c.integer("axis");
         return write_with(c, {{"axis", axis == c.x().rank() - 1 ? -1 : axis}});
       }},
      {"matmul",
       +[](C c) {
         return emit("matmul", {c.x(), c.inputs[1]},
                     {{"transpose_x", c.flag("transpose_x") && c.x().rank() > 1},
                      {"transpose_y", c.flag("transpose_y") && c.inputs[1].rank() > 1}},
                     c.out());
       }},
      {"linear", +[](C c) { return matmul(c.x(), c.inputs[1]) + c.inputs[2]; }},
      {"einsum", write_einsum},
      {"cdist",
       +[](C c) {
         return vector_norm(unsqueeze(c.x(), {-2}) - unsqueeze(c.inputs[1], {-3}), c.real("p"),
                            {-1});
       }},
  };
}

}  // namespace umiak::pir_writer
