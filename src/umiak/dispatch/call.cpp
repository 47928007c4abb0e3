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

Place place_of(Flat inputs) {
  if (inputs.empty()) return default_place();
  for (const Tensor* input : inputs) {
    if (input->place().is_gpu()) return input->place();
  }
  return {};
}

bool has_strays(Flat inputs, Place place) {
  return std::ranges::any_of(
      inputs, [&](const Tensor* input) { return input->place().is_gpu() != place.is_gpu(); });
}

Tensors gathered_on(Place place, Flat inputs) {
  Tensors moved;
  for (const Tensor* input : inputs) moved.push_back(to_place(*input, place));
  return moved;
}

void require_dense(std::string_view op, Flat inputs) {
  for (const Tensor* input : inputs) {
    Check{op}.type(!input->is_sparse(),
                   "needs dense tensors, got SelectedRows; call to_dense() first");
  }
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
    const Spec& spec = node.outputs()[i].spec;
    if (grads[i].defined() || !is_inexact(spec.dtype)) continue;
    grads[i] = Tensor(backend_for(place).zeros({{}, spec.dtype}, place).broadcast_to(spec.shape));
  }
}

void check_writable(const Check& check, const Tensor& target) {
  check.value(!target.array().repeats_elements(),
              "cannot write to a tensor whose elements share memory; clone it first");
}

Arrays data_of(TensorList tensors) {
  Arrays arrays;
  arrays.reserve(tensors.size());
  for (const Tensor& tensor : tensors) arrays.push_back(tensor.laid_out());
  return arrays;
}

}  // namespace umiak::detail
