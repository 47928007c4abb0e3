#include "umiak/inference/passes.h"

#include "umiak/dispatch/mode.h"
#include "umiak/graph/dataflow.h"
#include "umiak/inference/quantizers.h"

namespace umiak::inference {
namespace {

constexpr const char* kConstant = "constant";

/// A larger filling is left to the run, so that a few bytes of a file cannot ask for much memory.
constexpr double kLargestFilling = 1 << 16;
/// Joined weights are worth keeping, so this leaves room for those of a large layer.
constexpr double kLargestJoin = 1 << 24;

bool is_small_filling(const Operation& operation) {
  double size = 1;
  for (const double length : attributes_of(operation).reals("shape")) size *= length;
  return operation.inputs.empty() && size <= kLargestFilling;
}

/// Broadcasting and joining make more of their inputs, and a chain of them without bound.
bool grows_large(const Operation& operation, TensorList inputs) {
  if (operation.type.starts_with("elementwise") && inputs.size() == 2) {
    const bool fits = broadcasts_to(inputs[0].shape(), inputs[1].shape()) ||
                      broadcasts_to(inputs[1].shape(), inputs[0].shape());
    if (fits && attributes_of(operation).integer("axis", -1) == -1) return false;
    return static_cast<double>(inputs[0].size()) * static_cast<double>(inputs[1].size()) >
           kLargestFilling;
  }
  const bool joins = operation.type == "concat" || operation.type == "stack";
  double size = 0;
  for (const Tensor& input : inputs) size += static_cast<double>(input.size());
  return joins && size > kLargestJoin;
}

void trim(Draft& draft, size_t position) {
  const auto* definition = std::get_if<Operation::Named>(&draft.at(position)->action);
  if (definition == nullptr) return;
  Operation trimmed = *draft.at(position);
  const bool is_frozen = is_frozen_batch_norm(trimmed);
  if (!is_frozen && !(*definition)->is_function()) return;
  std::erase_if(trimmed.outputs, [&](const auto& output) {
    const auto& [slot, ids] = output;
    if (slot == (*definition)->outputs.list()[0] || ids.size() != 1) return false;
    const bool rewrites_itself = is_frozen && slot.ends_with("Out") &&
                                 one_of(trimmed.inputs, slot.substr(0, slot.size() - 3)) == ids[0];
    return rewrites_itself || draft.is_unread(ids[0]);
  });
  draft.replace(position, std::move(trimmed));
}

void fold(Draft& draft, size_t position) {
  static const Names kPure =
      "assign assign_value cast concat elementwise_add elementwise_div elementwise_mul "
      "elementwise_pow elementwise_sub fill_constant flatten2 flatten_contiguous_range reshape "
      "reshape2 rsqrt scale shape slice split sqrt squeeze2 stack transpose transpose2 unsqueeze2 "
      "dequantize_abs_max dequantize_linear fake_channel_wise_dequantize_max_abs "
      "fake_channel_wise_quantize_abs_max fake_channel_wise_quantize_dequantize_abs_max "
      "fake_dequantize_max_abs fake_quantize_abs_max fake_quantize_dequantize_abs_max "
      "fake_quantize_dequantize_moving_average_abs_max quantize_linear";
  const Operation* operation = draft.named(position, kPure);
  if (operation == nullptr) return;
  if (operation->type == "fill_constant" && !is_small_filling(*operation)) return;
  const VariableIds outputs = all_of(operation->outputs);
  if (!std::ranges::all_of(outputs, std::bind_front(&Draft::is_assigned_once, &draft))) return;
  Tensors inputs;
  for (const VariableId id : all_of(operation->inputs)) inputs.push_back(draft.constant(id));
  if (!std::ranges::all_of(inputs, &Tensor::defined) || grows_large(*operation, inputs)) return;
  const Tensors values = evaluate(*operation, inputs);
  if (values.empty() || !std::ranges::all_of(values, &Tensor::defined)) return;
  for (size_t i = 0; i < values.size(); ++i) draft.set_constant(outputs[i], values[i]);
  const auto give = [values](TensorList /*inputs*/) {
    Tensors given;
    for (const Tensor& value : values) given.push_back(to_place(value.detach(), default_place()));
    return given;
  };
  draft.replace(position, kConstant, give, {}, outputs);
}

std::vector<bool> touched(const Program& program, decltype(&reads_of) by) {
  std::vector<bool> found(program.variables().size());
  for (const auto& operation : program.blocks()[0].operations) {
    for (const VariableId id : by(program, *operation)) found[id] = true;
  }
  return found;
}

}  // namespace

void trim_outputs(Draft& draft) { try_each(draft, trim); }

void fold_constants(Draft& draft) { try_each(draft, fold); }

void drop_unread(Draft& draft) {
  for (size_t position = 0; position < draft.size(); ++position) {
    const Operation& operation = *draft.at(position);
    if ((operation.type == kConstant || operation.type == kRounding) &&
        std::ranges::all_of(all_of(operation.outputs),
                            std::bind_front(&Draft::is_unread, &draft))) {
      draft.remove(position);
    }
  }
}

void optimize(SavedModel& model, Place place) {
  const ModeGuard eager({.grad_enabled = false});
  const PlaceGuard on_host(Place{});
  Program& program = *model.program;
  VariableIds fetches;
  for (const std::string& name : model.fetches) fetches.push_back(id_of(program, name));
  Constants constants;
  const auto run = [&](void (*pass)(Draft&)) {
    for (size_t block = 0; block < program.blocks().size(); ++block) {
      if (program.blocks()[block].operations.empty()) continue;
      Draft draft(program, block, fetches, constants);
      pass(draft);
      draft.commit();
    }
  };

  run(trim_outputs);
  run(rename_levels);
  run(skip_observers);
  const std::vector<bool> is_written = touched(program, writes_of);
  for (const auto& [name, value] : model.parameters) {
    const VariableId id = id_of(program, name);
    if (!is_written[id] && value.is_dense()) constants[id] = value;
  }
  run(fold_constants);
  if (!place.is_gpu()) {
    run(join_quantizers);
    run(drop_unread);
    run(fuse_products);
    run(drop_unread);
    run(join_enlargings);
    run(keep_channels_last);
  }
  run(drop_unread);

  std::vector<bool> is_read = touched(program, reads_of);
  for (const VariableId id : fetches) is_read[id] = true;
  std::erase_if(model.parameters,
                [&](const auto& entry) { return !is_read[id_of(program, entry.first)]; });
}

}  // namespace umiak::inference
