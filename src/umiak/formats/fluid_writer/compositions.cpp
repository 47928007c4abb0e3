#include "umiak/formats/fluid_writer/compositions.h"

#include <cmath>

#include "umiak/formats/pir_writer/rules.h"

namespace umiak::fluid_writer {
namespace {

using Op = OperatorDescription;
using pir_writer::require;
using pir_writer::scalars_in;

/// Before Paddle 3.1 a tie goes away from zero. Half of a tie is not one.
std::string round_to_even(Editor& editor, Op& op) {
  const std::string x = op.inputs.at("X")[0];
  const Spec spec = editor.spec(x);
  const double decimals = take_number(op, "decimals").real();
  require(decimals >= 0, "Paddle 2 has no decimals");
  const auto map = [&](const char* type, const std::string& y) {
    return editor.apply(type, {{"X", {y}}}, spec);
  };
  const auto with = [&](const char* type, const std::string& y, double number, DType dtype) {
    return editor.apply(type, {{"X", {y}}, {"Y", {constant(editor, {{}, spec.dtype}, number)}}},
                        {spec.shape, dtype});
  };
  const auto times = [&](const std::string& y, double factor) {
    return factor == 1 ? y : with("elementwise_mul", y, factor, spec.dtype);
  };
  const double unit = std::pow(10, decimals);
  const std::string scaled = times(x, unit);
  const std::string nearest = map("round", scaled);
  const std::string error =
      map("abs", editor.apply("elementwise_sub", {{"X", {scaled}}, {"Y", {nearest}}}, spec));
  const std::string even = editor.apply("where",
                                        {{"Condition", {with("equal", error, 0.5, DType::Bool)}},
                                         {"X", {times(map("round", times(scaled, 0.5)), 2)}},
                                         {"Y", {nearest}}},
                                        spec);
  return unit == 1 ? even : with("elementwise_div", even, unit, spec.dtype);
}

std::string exact_leaky_relu(Editor& editor, Op& op) {
  const std::string x = op.inputs.at("X")[0];
  const Spec spec = editor.spec(x);
  const auto with = [&](const char* type, const Scalar& number, DType dtype) {
    return editor.apply(type, {{"X", {x}}, {"Y", {constant(editor, {{}, spec.dtype}, number)}}},
                        {spec.shape, dtype});
  };
  return editor.apply("where",
                      {{"Condition", {with("greater_than", 0, DType::Bool)}},
                       {"X", {x}},
                       {"Y", {with("elementwise_mul", take_number(op, "alpha"), spec.dtype)}}},
                      spec);
}

/// Paddle 2 has no `value`.
std::string thresholded(Editor& editor, Op& op) {
  const std::string x = op.inputs.at("X")[0];
  const Spec spec = editor.spec(x);
  const auto number = [&](const char* name) {
    return constant(editor, {{}, spec.dtype}, take_number(op, name));
  };
  const std::string passes = editor.apply(
      "greater_than", {{"X", {x}}, {"Y", {number("threshold")}}}, {spec.shape, DType::Bool});
  const std::string zeros =
      editor.apply("fill_any_like", {{"X", {x}}}, spec, {{"value", Scalar(0.0)}});
  const std::string rest =
      editor.apply("elementwise_add", {{"X", {zeros}}, {"Y", {number("value")}}}, spec);
  return editor.apply("where", {{"Condition", {passes}}, {"X", {x}}, {"Y", {rest}}}, spec);
}

std::string product_and_bias(Editor& editor, Op& op) {
  const Spec spec = editor.spec(result_of(op));
  const std::string product =
      editor.apply("matmul_v2", {{"X", op.inputs.at("Input")}, {"Y", op.inputs.at("W")}}, spec,
                   {{"trans_x", Scalar(false)}, {"trans_y", op.attributes.at("transpose_weight")}});
  return editor.apply("elementwise_add", {{"X", {product}}, {"Y", op.inputs.at("Bias")}}, spec);
}

std::string joined_constants(Editor& editor, Op& op) {
  const Spec spec = editor.spec(result_of(op));
  require(spec.shape.rank() == 1, "the releases name its values differently");
  NameList parts;
  for (const Scalar& value : scalars_in(op.attributes.at("values")))
    parts.push_back(constant(editor, {{1}, spec.dtype}, value));
  return parts.empty() ? constant(editor, spec, 0) : editor.apply("concat", {{"X", parts}}, spec);
}

std::string wide_shape(Editor& editor, Op& op) {
  const Spec spec = editor.spec(result_of(op));
  return editor.cast(editor.apply("shape", op.inputs, {spec.shape, DType::Int32}), spec.dtype);
}

/// A list that nothing writes to is empty.
std::string list_to_copy(Editor& editor, Op& op) {
  if (op.inputs.contains("X")) return op.inputs.at("X")[0];
  return editor.declare(editor.spec(result_of(op)), VariableType::List);
}

}  // namespace

const std::string& result_of(const Op& op) {
  for (const std::string_view slot : find_operator(op.type).outputs.list()) {
    if (const auto found = op.outputs.find(slot); found != op.outputs.end())
      return found->second.at(0);
  }
  return op.inputs.begin()->second.at(0);
}

Scalar take_number(Op& op, const std::string& name) {
  const auto entry = op.attributes.extract(name);
  return entry ? scalars_in(entry.mapped()).at(0) : Scalar(0);
}

/// `value` is a float32, and Paddle 3's `jit.load` passes over the digits of `str_value`. So a
/// longer number is a sum of such, and one beyond their range a product.
std::string filling(Editor& editor, Op op, const Spec& spec) {
  constexpr double kStep = 0x1p60;
  constexpr int kDigits = std::numeric_limits<float>::digits;
  const Scalar value = take_number(op, "value");
  const auto fill = [&](const Scalar& number) {
    op.attributes["value"] = number;
    return filling(editor, op, spec);
  };
  const auto join = [&](const char* type, const Scalar& first, const Scalar& second) {
    return editor.apply(
        type, {{"X", {fill(first)}}, {"Y", {constant(editor, {{}, spec.dtype}, second)}}}, spec);
  };
  const double real = value.real();
  if (is_integer(spec.dtype)) {
    const int64_t whole = value.integer();
    const int64_t unit = int64_t{1} << std::max(whole == 0 ? 0 : std::ilogb(real) + 1 - kDigits, 0);
    if (whole % unit != 0) return join("elementwise_add", whole - whole % unit, whole % unit);
  } else if (spec.dtype == DType::Float64 && std::isfinite(real) && real != 0) {
    if (std::abs(real) > kStep) return join("elementwise_mul", real / kStep, kStep);
    if (std::abs(real) < 1 / kStep) return join("elementwise_mul", real * kStep, 1 / kStep);
    const double head = static_cast<float>(real);
    if (head != real) return join("elementwise_add", head, real - head);
  }
  op.attributes["value"] = Scalar(real);
  return editor.apply(op.type, op.inputs, spec, op.attributes);
}

std::string constant(Editor& editor, const Spec& spec, const Scalar& value) {
  return filling(
      editor,
      {"fill_constant", {}, {}, {{"shape", spec.shape}, {"dtype", spec.dtype}, {"value", value}}},
      spec);
}

std::optional<std::string> compose(Editor& editor, Op& op) {
  if (op.type == "round") return round_to_even(editor, op);
  if (op.type == "assign_value") return joined_constants(editor, op);
  if (op.type == "shape") return wide_shape(editor, op);
  if (op.type == "assign_array") return list_to_copy(editor, op);
  if (op.type == "linear_v2") return product_and_bias(editor, op);
  if (op.type == "thresholded_relu") return thresholded(editor, op);
  if (op.type == "leaky_relu" && editor.spec(result_of(op)).dtype == DType::Float64)
    return exact_leaky_relu(editor, op);
  return std::nullopt;
}

}  // namespace umiak::fluid_writer
