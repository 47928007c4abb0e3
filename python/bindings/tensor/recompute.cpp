// What `recompute` needs of the backward graph: to empty a part of it, and fill that in again.

#include <algorithm>
#include <unordered_set>

#include "bindings/machinery/api.h"
#include "umiak/dispatch/grad_node.h"

namespace umiak::python {
namespace {

using Nodes = std::vector<std::shared_ptr<GradNode>>;

/// The values of a node that its rule reads.
std::vector<GradNode::Value*> kept_by(GradNode& node) {
  std::vector<GradNode::Value*> kept;
  for (const auto* values : {&node.inputs(), &node.outputs()}) {
    for (const GradNode::Value& value : *values) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the node itself is not const.
      if (value.kept) kept.push_back(const_cast<GradNode::Value*>(&value));
    }
  }
  return kept;
}

/// The ops that are recorded from now on, and lead to some outputs.
class Segment {
 public:
  /// Frees the values that its gradient rules read.
  void release(nb::handle outputs) {
    for (const auto& node : nodes_behind(outputs)) {
      for (GradNode::Value* value : kept_by(*node)) {
        gaps_.push_back({node, value});
        value->kept.reset();
      }
    }
  }

  /// Takes those values from a second run of the same ops.
  void refill(const Segment& replay, nb::handle outputs) const {
    const Nodes twins = replay.nodes_behind(outputs);
    std::vector<std::pair<const GradNode*, GradNode::Value*>> sources;
    for (const auto& twin : twins) {
      for (GradNode::Value* value : kept_by(*twin)) sources.emplace_back(twin.get(), value);
    }
    const auto fits = [](const Gap& gap, const auto& source) {
      const auto node = gap.node.lock();
      const auto& [twin, value] = source;
      return !node || (node->name() == twin->name() && gap.value->spec.shape == value->spec.shape &&
                       gap.value->spec.dtype == value->spec.dtype);
    };
    if (!std::ranges::equal(gaps_, sources, fits)) {
      Check{"recompute"}.fail(ErrorKind::Runtime,
                              "the function ran other ops, or on other shapes, the second time");
    }
    for (size_t i = 0; i < gaps_.size(); ++i) {
      if (!gaps_[i].node.expired()) gaps_[i].value->kept = std::move(sources[i].second->kept);
    }
  }

 private:
  struct Gap {
    std::weak_ptr<GradNode> node;
    GradNode::Value* value;
  };

  /// Oldest first.
  Nodes nodes_behind(nb::handle outputs) const {
    Nodes nodes;
    std::unordered_set<const GradNode*> seen{nullptr};
    const auto reach = [&](const Edge& edge) {
      if (seen.insert(edge.node.get()).second && edge.node->sequence() > start_) {
        nodes.push_back(edge.node);
      }
    };
    for (const Tensor& output : from_python<Tensors>(outputs, {"recompute", "outputs"})) {
      reach(output.edge());
    }
    for (size_t next = 0; next < nodes.size();) {
      for (const GradNode::Value& input : nodes[next++]->inputs()) reach(input.edge);
    }
    std::ranges::sort(nodes, {}, &GradNode::sequence);
    return nodes;
  }

  uint64_t start_ = LeafNode().sequence();
  std::vector<Gap> gaps_;
};

const Family kRecompute([](Api& api) {
  nb::class_<Segment>(api.module(), "Segment", "The ops that are recorded from now on.")
      .def(nb::init<>())
      .def("release", &Segment::release, "Frees what the gradients of these outputs need.")
      .def("refill", &Segment::refill, "Takes that back from a second run, with its outputs.");
  nb::class_<GradNode::Kept>(api.module(), "Snapshot",
                             "A tensor's value, which is copied only when that is overwritten.")
      .def("__init__",
           [](GradNode::Kept* self, nb::handle tensor) {
             new (self) GradNode::Kept(from_python<Tensor>(tensor, {"Snapshot", "x"}).array());
           })
      .def(
          "read",
          [](const GradNode::Kept& self) { return to_python(Tensor(self.snapshot.read())); },
          "Returns the value, without a history.");
});

}  // namespace
}  // namespace umiak::python
