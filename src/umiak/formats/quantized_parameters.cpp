#include "umiak/formats/quantized_parameters.h"

#include "umiak/dispatch/mode.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {

QuantizedParameters::QuantizedParameters(ProgramDescription& description) {
  static const Names kProducts = "conv2d conv2d_transpose depthwise_conv2d matmul matmul_v2 mul";
  std::map<std::string_view, VariableDescription*> declared;
  for (BlockDescription& block : description) {
    for (VariableDescription& variable : block.variables) declared[variable.name] = &variable;
  }
  const auto in_slot = [&](const OperatorDescription& op, std::string_view slot) {
    const auto found = op.inputs.find(slot);
    return found == op.inputs.end() || found->second.empty() ? nullptr : declared[found->second[0]];
  };
  const auto note_quantizer = [&](const OperatorDescription& op) {
    for (const auto& [slot, names] : op.inputs) {
      if (slot != "X") scales_.insert(names.begin(), names.end());
    }
    const VariableDescription* x = in_slot(op, "X");
    if (x != nullptr && op.type.find("dequantize") != std::string::npos)
      steps_[x->name] = {Scalar(1)};
  };
  const auto note_product = [&](const OperatorDescription& op) {
    const bool convolves = op.inputs.contains("Filter");
    const VariableDescription* x = in_slot(op, convolves ? "Input" : "X");
    VariableDescription* weight = in_slot(op, convolves ? "Filter" : "Y");
    if (x == nullptr || weight == nullptr || !weight->persistable) return;
    // If only weights are quantised, the scales are an attribute. Otherwise an operator follows.
    const auto noted = op.attributes.find(weight->name + "_quant_scale");
    if (noted != op.attributes.end() &&
        std::holds_alternative<std::vector<Scalar>>(noted->second)) {
      steps_[weight->name] = std::get<std::vector<Scalar>>(noted->second);
    } else if (weight->spec.dtype == DType::Int8 && x->spec.dtype == DType::Float32) {
      steps_[weight->name] = {Scalar(1)};
      weight->spec.dtype = DType::Float32;
    }
  };
  for (const BlockDescription& block : description) {
    for (const OperatorDescription& op : block.operators) {
      if (op.type.find("quantize") != std::string::npos) note_quantizer(op);
      if (kProducts.contains(op.type)) note_product(op);
    }
  }
}

Tensor QuantizedParameters::restored(const Check& check, const std::string& name,
                                     const Spec& declared, const Tensor& stored) const {
  if (!stored.is_dense()) return stored;
  const ModeGuard eager({.grad_enabled = false});
  const PlaceGuard on_host(Place{});
  if (scales_.contains(name) && stored.size() == element_count(declared.shape))
    return reshape(stored, declared.shape);
  const auto found = steps_.find(name);
  const bool is_whole = stored.dtype() == DType::Int8 || stored.dtype() == DType::Int16;
  if (found == steps_.end() || !is_whole || declared.dtype != DType::Float32 || stored.rank() == 0)
    return stored;
  const int64_t count = std::ssize(found->second);
  const int axis = stored.rank() == 2 ? 1 : 0;
  check.value(count == 1 || count == stored.shape(axis), "the program has ", count, " scales for '",
              name, "' of shape ", stored.shape());
  const Array steps({Shape::filled(stored.rank(), 1).replace(axis, count)}, Place{});
  std::ranges::transform(found->second, steps.data<float>(),
                         [](const Scalar& step) { return static_cast<float>(step.real()); });
  return cast(stored, DType::Float32) * Tensor(steps);
}

}  // namespace umiak
