// The backward node of a PyLayer, whose rule is written in Python.

#include <algorithm>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "bindings/tensor/cycles.h"
#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"

namespace umiak::python {
namespace {

using OptionalTensors = std::vector<std::optional<Tensor>>;

/// The node keeps what the rule reads, as any node does. Were Python to keep an output, the two
/// would hold each other until a full collection.
class PythonNode final : public GradNode {
 public:
  /// Where a saved tensor is among the node's values.
  struct Slot {
    bool is_output;
    size_t position;
  };

  PythonNode(std::string name, nb::handle rule, bool has_context, std::vector<Slot> slots)
      : name_(std::move(name)),
        rule_(held_by(this, rule)),
        has_context_(has_context),
        slots_(std::move(slots)) {}

  void release() override {
    GradNode::release();
    if (has_context_) rule_.reset();
  }

  std::string_view name() const override { return name_; }

  Grads backward(Grads& grads, const Saved& saved) const override {
    const Check check{name_};
    if (!rule_) {
      check.fail(ErrorKind::Runtime,
                 "its gradient needs a context that an earlier backward pass freed; give that pass "
                 "retain_graph=True");
    }
    const Locked gil;
    // The rule may run a backward pass that releases this node.
    const std::shared_ptr<PyObject> rule = rule_;
    // The rule may write to its gradients, which other nodes may share.
    OptionalTensors given(outputs().size());
    for (size_t i = 0; i < grads.size(); ++i) {
      if (grads[i].defined()) given[i] = clone(grads[i]);
    }
    Tensors kept;
    for (const auto& [is_output, position] : slots_) {
      kept.push_back(is_output ? saved.output(position) : saved.input(position));
    }
    const nb::object returned =
        call_back(rule.get(), nb::make_tuple(to_python(kept), to_python(given)));
    Grads results;
    for (const auto& result : from_python<OptionalTensors>(returned, {name_, "a gradient"})) {
      const Shape& shape = saved.spec(results.size()).shape;
      if (result && saved.wants(results.size())) {
        check.value(result->is_dense() && broadcasts_to(shape, result->shape()),
                    "the gradient of an input of shape ", shape, " has shape ", result->shape());
      }
      results.push_back(result.value_or(Tensor()));
    }
    return results;
  }

 private:
  std::string name_;
  std::shared_ptr<PyObject> rule_;
  bool has_context_;
  std::vector<Slot> slots_;
};

Tensors attach_rule(const std::string& name, Tensors inputs, const Tensors& outputs,
                    const Tensors& saved, nb::handle rule, bool has_context) {
  Tensors results;
  for (const Tensor& output : outputs) {
    const bool aliases = std::ranges::any_of(inputs, [&](const Tensor& input) {
      return input.array().storage() == output.array().storage();
    });
    results.push_back(aliases ? clone(output.detach()) : output.detach());
  }

  const auto first_saved = static_cast<unsigned>(std::min<size_t>(inputs.size(), 63));
  Keep keep = Keep::inputs_from(first_saved);
  std::vector<PythonNode::Slot> slots;
  for (const Tensor& tensor : saved) {
    const auto output =
        std::ranges::find_if(outputs, [&](const Tensor& t) { return t.is(tensor); });
    if (output != outputs.end() && !tensor.needs_gradient()) {
      slots.push_back({true, static_cast<size_t>(output - outputs.begin())});
      keep = keep | Keep::outputs();
    } else {
      slots.push_back({false, inputs.size()});
      inputs.push_back(tensor);
    }
  }
  const auto flat = detail::flatten(TensorList(inputs));
  const auto node = std::make_shared<PythonNode>(name, rule, has_context, std::move(slots));
  node->link_inputs(flat);
  node->keep_inputs(flat, keep);
  detail::attach(node, keep, results);
  return results;
}

const Family kCustomGradient([](Api& api) {
  api.internal("attach_rule(label, inputs, outputs, saved, rule, has_context)",
               "Returns the outputs with a history in which `rule(saved, gradients)` gives the "
               "gradients of the inputs. A rule that has a context is freed like a saved value.",
               attach_rule);
});

}  // namespace
}  // namespace umiak::python
