#include "umiak/dispatch/grad_node.h"

#include <atomic>

#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"

namespace umiak {
namespace {

std::atomic<uint64_t> next_sequence{0};

// A pointer, so that a thread which packs nothing has nothing to construct.
constinit thread_local Pack* packing = nullptr;

[[gnu::cold]] void keep_packed(GradNode::Value& value, const Tensor& tensor) {
  // What the function itself computes is neither packed nor recorded.
  const Pack pack = exchange_pack({});
  const auto restore = [](const Pack* before) { exchange_pack(*before); };
  const std::unique_ptr<const Pack, decltype(restore)> restorer(&pack, restore);
  const NoGrad no_grad;
  // It gets a copy, as a later write to the tensor must not reach the rule.
  Unpack unpack = pack(Tensor(backend_for(tensor.place()).copy_of(tensor.array())));
  value.kept = std::make_unique<GradNode::Kept>(Array({{0}, tensor.dtype()}, Place{}));
  value.kept->unpack = std::move(unpack);
}

void keep_value(GradNode::Value& value, const Tensor& tensor) {
  if (packing != nullptr) return keep_packed(value, tensor);
  value.kept = std::make_unique<GradNode::Kept>(tensor.stored());
}

[[gnu::cold]] Array unpacked(const Check& check, const GradNode::Value& value) {
  const NoGrad no_grad;
  const Tensor tensor = value.kept->unpack();
  check.value(tensor.shape() == value.spec.shape && tensor.dtype() == value.spec.dtype,
              "its gradient needs the ", value.spec.dtype, value.spec.shape,
              " that was packed, and unpacking gave ", tensor.dtype(), tensor.shape());
  return to_place(tensor.array(), value.place);
}

}  // namespace

Pack exchange_pack(Pack pack) {
  const std::unique_ptr<Pack> before(
      std::exchange(packing, pack ? new Pack(std::move(pack)) : nullptr));
  return before ? std::move(*before) : Pack();
}

GradNode::GradNode() : sequence_(next_sequence.fetch_add(1, std::memory_order_relaxed)) {}

// A chain of nodes would otherwise be freed by a recursion as deep as the chain is long.
GradNode::~GradNode() {
  std::vector<std::shared_ptr<GradNode>> doomed;
  const auto take_inputs = [&](GradNode& node) {
    for (Value& input : node.inputs_) {
      std::shared_ptr<GradNode> before = std::move(input.edge.node);
      if (before.use_count() == 1) doomed.push_back(std::move(before));
    }
  };
  take_inputs(*this);
  while (!doomed.empty()) {
    const std::shared_ptr<GradNode> node = std::move(doomed.back());
    doomed.pop_back();
    take_inputs(*node);
  }
}

void GradNode::link_inputs(std::span<const Tensor* const> inputs) {
  inputs_.reserve(inputs.size());
  for (const Tensor* input : inputs) {
    inputs_.push_back(
        {input->spec(), input->place(), input->needs_gradient() ? input->edge() : Edge{}, nullptr});
  }
}

void GradNode::keep_inputs(std::span<const Tensor* const> inputs, Keep keep) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (keep.has_input(i)) keep_value(inputs_[i], *inputs[i]);
  }
}

void GradNode::keep_outputs(TensorList outputs, Keep keep) {
  outputs_.reserve(outputs.size());
  for (const Tensor& output : outputs) {
    outputs_.push_back({output.spec(), output.place(), {}, nullptr});
    if (keep.has_outputs()) keep_value(outputs_.back(), output);
  }
}

void GradNode::release() {
  for (auto* values : {&inputs_, &outputs_}) {
    for (Value& value : *values) value.kept.reset();
  }
}

GradSink& GradNode::sink(size_t output) {
  if (!has_sink(output)) sinks_.resize(output + 1);
  return sinks_[output];
}

Tensor Saved::restore(const GradNode::Value& value, const Edge& edge, std::string_view role) const {
  const Check check{node_->name()};
  if (!value.kept) {
    check.fail(ErrorKind::Runtime, "its gradient needs an ", role,
               " that an earlier backward pass freed; give that pass retain_graph=True");
  }
  Tensor tensor(value.kept->unpack ? unpacked(check, value) : value.kept->snapshot.read());
  if (edge.node && grad_enabled() && is_inexact(tensor.dtype())) tensor.set_edge(edge);
  return tensor;
}

Tensor Saved::input(size_t which) const {
  const GradNode::Value& value = node_->inputs()[which];
  return restore(value, value.edge, "input");
}

Tensors Saved::inputs_from(size_t first) const {
  Tensors tensors;
  for (size_t i = first; i < input_count(); ++i) tensors.push_back(input(i));
  return tensors;
}

Tensor Saved::output(size_t which) const {
  return restore(node_->outputs()[which], {node_, which}, "output");
}

}  // namespace umiak
