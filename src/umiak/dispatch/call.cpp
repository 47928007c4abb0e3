#include "umiak/dispatch/call.h"

#include <algorithm>

namespace umiak::detail {

Recorder* recorder_for(Flat inputs) {
  if (Recorder* recorder = mode().recorder) return recorder;
  for (const Tensor* input : inputs) {
    if (input->is_symbol()) return &input->symbol()->recorder();
  }
  return nullptr;
}

Tensors record(Recorder& recorder, DeferredCall call, Flat inputs, std::span<const Spec> outputs) {
  Tensors tensors;
  for (const Tensor* input : inputs) tensors.push_back(*input);
  call.differentiable = call.differentiable && grad_enabled();
  return recorder.record(std::move(call), tensors, outputs);
}

Place place_of(std::string_view op, Flat inputs) {
  if (inputs.empty()) return default_place();
  const Check check{op};
  const Place place = inputs[0]->place();
  for (const Tensor* input : inputs) {
    check.type(!input->is_sparse(), "needs dense tensors, got SelectedRows; call to_dense() first");
    check.value(input->place() == place, "its inputs are on both ", place, " and ", input->place());
  }
  return place;
}

bool needs_node(Flat inputs) {
  return grad_enabled() &&
         std::ranges::any_of(inputs, [](const Tensor* input) { return input->needs_gradient(); });
}

void attach(const std::shared_ptr<GradNode>& node, Keep keep, TensorList outputs) {
  node->keep_outputs(outputs, keep);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_inexact(outputs[i].dtype())) outputs[i].set_edge({node, i});
  }
}

void inherit_lod(Flat inputs, const Tensor& output) {
  for (const Tensor* input : inputs) {
    if (input->lod() && input->rank() > 0 && output.rank() > 0 &&
        input->shape(0) == output.shape(0)) {
      return output.set_lod(input->lod());
    }
  }
}

void fill_missing(Grads& grads, const GradNode& node) {
  const Place place = std::ranges::find_if(grads, &Tensor::defined)->place();
  grads.resize(node.outputs().size());
  for (size_t i = 0; i < grads.size(); ++i) {
    const Spec& spec = node.outputs()[i].array.spec();
    if (grads[i].defined() || !is_inexact(spec.dtype)) continue;
    grads[i] = Tensor(backend_for(place).zeros({{}, spec.dtype}, place).broadcast_to(spec.shape));
  }
}

void begin_write(const Check& check, const Tensor& target) {
  check.value(!target.array().repeats_elements(),
              "cannot write to a tensor whose elements share memory; clone it first");
  target.prepare_write();
}

Arrays data_of(TensorList tensors) {
  Arrays arrays;
  arrays.reserve(tensors.size());
  for (const Tensor& tensor : tensors) arrays.push_back(tensor.array());
  return arrays;
}

}  // namespace umiak::detail
