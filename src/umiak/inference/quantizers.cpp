#include "umiak/inference/quantizers.h"

#include <cmath>

#include "umiak/inference/layout.h"
#include "umiak/inference/passes.h"
#include "umiak/kernels/backend.h"
#include "umiak/named_ops/quantization.h"

namespace umiak::inference {
namespace {

/// Paddle's tools give one name to the results of all the quantisers of a value.
void rename_result(Draft& draft, size_t position) {
  if (const Operation* operation = draft.named(position, "dequantize_linear quantize_linear")) {
    if (const std::optional<VariableId> result = result_of(*operation))
      draft.rename_until_rewritten(*result, position);
  }
}

void skip_observer(Draft& draft, size_t position) {
  static const Names kObservers = "dequantize_linear moving_average_abs_max_scale quantize_linear";
  const Operation* observer = draft.named(position, kObservers);
  if (observer == nullptr ||
      !attributes_of(*observer).flag("only_observer", !observer->type.ends_with("linear"))) {
    return;
  }
  const std::optional<VariableId> x = one_of(observer->inputs, "X");
  const std::optional<VariableId> y = result_of(*observer);
  if (x && y && draft.forward(*x, *y, position)) draft.remove(position);
}

/// The one float32 in a slot, if it is constant.
std::optional<float> scale_in(const Draft& draft, const Operation& operation, const char* slot) {
  const std::optional<VariableId> id = one_of(operation.inputs, slot);
  const Tensor scale = id ? draft.constant(*id) : Tensor();
  if (!scale.defined() || scale.size() != 1 || scale.dtype() != DType::Float32) return std::nullopt;
  return static_cast<float>(scale.item().real());
}

/// Levels that go back to values by one constant scale are rounded anew, from what they came from.
void join_way_back(Draft& draft, size_t position) {
  const Operation* operation = draft.named(position, "dequantize_linear");
  if (operation == nullptr || attributes_of(*operation).flag("only_observer", false)) return;
  const std::optional<VariableId> levels = one_of(operation->inputs, "X");
  const std::optional<VariableId> values = result_of(*operation);
  const std::optional<float> scale = scale_in(draft, *operation, "Scale");
  std::optional<Rounded> given = levels ? rounded_for(draft, *levels, position) : std::nullopt;
  if (!given || !values || !scale || !std::isfinite(*scale)) return;
  given->rounding.step *=
      static_cast<float>(*scale / operators::levels_of(attributes_of(*operation)).high);
  draft.replace(position, kRounding, given->rounding, {given->source}, {*values});
}

void join_rounding(Draft& draft, size_t position) {
  static const Names kQuantizers =
      "fake_quantize_dequantize_moving_average_abs_max fake_quantize_moving_average_abs_max "
      "fake_quantize_range_abs_max quantize_linear";
  const Operation* operation = draft.named(position, kQuantizers);
  if (operation == nullptr || attributes_of(*operation).flag("only_observer", false)) return;
  const std::optional<VariableId> x = one_of(operation->inputs, "X");
  const std::optional<VariableId> levels = result_of(*operation);
  const std::optional<float> scale =
      scale_in(draft, *operation, operation->type.ends_with("linear") ? "Scale" : "InScale");
  const auto [low, high, ties_to_even] = operators::levels_of(attributes_of(*operation));
  if (!x || !levels || !scale || !std::isfinite(*scale) || *scale <= operators::kLeastScale ||
      draft.variable(*x).spec.dtype != DType::Float32 || low < INT8_MIN || high > INT8_MAX ||
      low > 0 || low != std::trunc(low) || high != std::trunc(high)) {
    return;
  }
  const auto top = static_cast<float>(high);
  Rounding rounding{{top * (1 / *scale), static_cast<float>(low), top, ties_to_even}};
  if (operation->type.starts_with("fake_quantize_dequantize")) rounding.step = *scale / top;
  draft.replace(position, kRounding, rounding, {*x}, {*levels});
}

/// The step of which all of them are multiples that int8 can hold.
std::optional<double> common_step(std::span<const float> weights) {
  constexpr double kRoundingError = 4 * std::numeric_limits<float>::epsilon();
  double largest = 0;
  for (const double weight : weights) largest = std::max(largest, std::abs(weight));
  for (int top = -INT8_MIN; top > 0; --top) {
    const double step = largest > 0 ? largest / top : 1;
    const auto is_level = [&](double weight) {
      const double level = std::round(weight / step);
      return level <= INT8_MAX &&
             std::abs(weight / step - level) <= kRoundingError * std::abs(level);
    };
    if (std::ranges::all_of(weights, is_level)) return step;
  }
  return std::nullopt;
}

}  // namespace

Tensors Rounding::operator()(TensorList inputs) const {
  const Tensor& x = inputs[0];
  Check{kRounding}.type(x.is_dense() && x.dtype() == DType::Float32,
                        "needs float32, as the model declares, got ", x.dtype());
  const bool is_turned = has_channels_last(x);
  const Array given = is_turned ? pixels_of(x.array()) : backend_for({}).contiguous(x.array());
  const Array out(given.spec(), Place{});
  packed::round_trip(quantizer, step, given, out);
  const Tensor result(is_turned ? image_of(out) : out);
  result.set_lod(x.lod());
  return {result};
}

std::optional<Rounded> rounded_for(const Draft& draft, VariableId id, size_t reader) {
  const std::optional<size_t> position = draft.writer(id);
  const auto* rounding = draft.call_at<Rounding>(position);
  if (rounding == nullptr) return std::nullopt;
  const VariableId source = all_of(draft.at(*position)->inputs)[0];
  if (draft.is_written_between(source, *position, reader + 1)) return std::nullopt;
  return Rounded{source, *rounding};
}

std::optional<WeightLevels> as_levels(const Tensor& weight, int channel_axis) {
  const Array lines = backend_for({}).contiguous(weight.array().move_axis(channel_axis, 0));
  const auto length = static_cast<size_t>(lines.size() / lines.shape(0));
  const Array levels(lines.spec(), Place{});
  std::vector<double> steps;
  for (size_t first = 0; std::cmp_less(first, lines.size()); first += length) {
    const std::span line(lines.data<float>() + first, length);
    const std::optional<double> step = common_step(line);
    if (!step) return std::nullopt;
    steps.push_back(*step);
    std::ranges::transform(line, levels.data<float>() + first,
                           [&](double x) { return static_cast<float>(std::round(x / *step)); });
  }
  return WeightLevels{Tensor(levels.move_axis(0, channel_axis)), std::move(steps)};
}

void rename_levels(Draft& draft) { try_each(draft, rename_result); }

void skip_observers(Draft& draft) { try_each(draft, skip_observer); }

void join_quantizers(Draft& draft) {
  try_each(draft, join_rounding);
  try_each(draft, join_way_back);
}

}  // namespace umiak::inference
