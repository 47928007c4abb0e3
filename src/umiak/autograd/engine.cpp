#include "umiak/autograd/engine.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_set>

#include "umiak/autograd/sink.h"
#include "umiak/dispatch/mode.h"
#include "umiak/dispatch/observer.h"
#include "umiak/dispatch/profile.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

/// Undoes the broadcasting, promotion and moving that an input went through.
Tensor conform(Tensor gradient, const GradNode::Value& input) {
  const auto& [shape, dtype] = input.spec;
  if (!gradient.is_sparse()) {
    if (gradient.shape() != shape) gradient = sum_to_shape(gradient, shape);
    if (gradient.dtype() != dtype) gradient = cast(gradient, dtype);
  }
  return gradient.place() == input.place ? std::move(gradient) : to_place(gradient, input.place);
}

/// Memory for one pass's lists of nodes. With tiny ops, `malloc` is otherwise a quarter of the
/// time.
class Scratch : public std::pmr::monotonic_buffer_resource {
 public:
  Scratch() : monotonic_buffer_resource(kFirstBytes) {}

 private:
  static constexpr size_t kFirstBytes = 4096;
};

/// The nodes that the outputs depend on, oldest first.
std::pmr::vector<GradNode*> nodes_behind(TensorList outputs, Scratch& scratch) {
  std::pmr::vector<GradNode*> nodes(&scratch);
  // The newest comes off the heap first, so all the edges to one node come off together.
  std::pmr::vector<GradNode*> heap(&scratch);
  const auto reach = [&](const Edge& edge) {
    if (!edge.node) return;
    heap.push_back(edge.node.get());
    std::ranges::push_heap(heap, {}, &GradNode::sequence);
  };
  for (const Tensor& output : outputs) reach(output.edge());
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, {}, &GradNode::sequence);
    GradNode* const node = heap.back();
    heap.pop_back();
    if (!nodes.empty() && nodes.back() == node) continue;
    nodes.push_back(node);
    for (const GradNode::Value& input : node->inputs()) reach(input.edge);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// The part of the graph that `grad` needs, and the gradients that it asked for.
class Request {
 public:
  Request(TensorList outputs, TensorList inputs, TensorList constants) : results_(inputs.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Edge& edge = home_of(inputs[i].edge());
      if (inputs[i].needs_gradient()) targets_.insert({{edge.node.get(), edge.output}, i});
    }
    for (const Tensor& constant : constants) constants_.push_back(home_of(constant.edge()));

    for (const GradNode* node : nodes_behind(outputs, scratch_)) {
      const auto is_wanted = [&](const GradNode::Value& input) { return wants(input.edge); };
      if (std::ranges::any_of(node->inputs(), is_wanted)) to_run_.insert(node);
    }
  }

  bool runs(const GradNode& node) const { return to_run_.contains(&node); }

  bool wants(const Edge& edge) const {
    const Edge& home = home_of(edge);
    if (targets_.contains({home.node.get(), home.output})) return true;
    return to_run_.contains(edge.node.get()) &&
           std::ranges::find(constants_, home) == constants_.end();
  }

  void deliver(const Edge& home, const Tensor& gradient) {
    const auto [first, last] = targets_.equal_range({home.node.get(), home.output});
    for (auto target = first; target != last; ++target) {
      Tensor& result = results_[target->second];
      result = result.defined() ? result + gradient : gradient;
    }
  }

  Tensors take_results() { return std::move(results_); }

 private:
  Scratch scratch_;
  std::pmr::multimap<std::pair<const GradNode*, size_t>, size_t> targets_{&scratch_};
  std::vector<Edge> constants_;
  std::pmr::unordered_set<const GradNode*> to_run_{&scratch_};
  Tensors results_;
};

/// One walk of the graph. Nodes run newest first, which puts each after all that consume it.
class Pass {
 public:
  /// Without a request, gradients go to the tensors that retain them.
  Pass(const Check& check, const GradOptions& options, Request* request)
      : check_(check),
        mode_({.grad_enabled = options.create_graph}),
        retain_graph_(options.retain_graph),
        request_(request) {}

  void run(TensorList outputs, TensorList seeds) {
    check_.value(seeds.empty() || seeds.size() == outputs.size(), "got ", seeds.size(),
                 " gradients for ", outputs.size(), " outputs");
    if (request_ == nullptr && any_grad_is_watched) find_watched(outputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      seed(outputs[i], seeds.empty() ? Tensor() : seeds[i]);
    Grads grads;
    while (!pending_.empty()) {
      Pending next = std::move(pending_.extract(pending_.begin()).mapped());
      if (retains_unjoined(next)) continue;
      grads.clear();
      for (GradSum& sum : next.sums) grads.push_back(std::move(total_of(sum)));
      settle(next.node, grads);
      if (request_ == nullptr ? !next.node->is_leaf() : request_->runs(*next.node)) {
        propagate(next.node, grads);
      }
    }
    grads.clear();
    // Only now, so that a pass that fails leaves every `grad` as it was.
    for (auto& [edge, gradient] : retained_) {
      add_to_sink(edge.node->sink(edge.output), std::move(gradient));
    }
    retained_.clear();
    for (const auto& watcher : watchers_) watcher->finished();
  }

 private:
  /// A node's sequence, twice. A watched leaf's is that of its oldest consumer, and then its own.
  using Turn = std::pair<uint64_t, uint64_t>;

  struct Pending {
    std::shared_ptr<GradNode> node;
    std::pmr::vector<GradSum> sums;  // one for each output
  };

  /// A leaf is older than all ops, and would otherwise be complete only at the very end.
  void find_watched(TensorList outputs) {
    for (const GradNode* node : nodes_behind(outputs, scratch_)) {
      for (const GradNode::Value& input : node->inputs()) {
        GradNode* source = input.edge.node.get();
        if (source != nullptr && source->is_leaf() && source->sink(0).watcher) {
          oldest_consumers_.try_emplace(source, node->sequence());
        }
      }
    }
  }

  Turn turn_of(const GradNode& node) const {
    const auto found = oldest_consumers_.find(&node);
    return {found != oldest_consumers_.end() ? found->second : node.sequence(), node.sequence()};
  }

  void seed(const Tensor& output, const Tensor& given) {
    check_.type(output.is_dense(), "needs dense outputs that have values");
    if (given.defined()) {
      check_.value(given.shape() == output.shape() && given.is_dense(), "an output of shape ",
                   output.shape(), " needs a dense gradient of that shape, got ", given.shape());
    }
    if (!output.needs_gradient()) return;
    send(output.edge(), given.defined() ? to_place(cast(given, output.dtype()), output.place())
                                        : ones_like(output));
  }

  void send(const Edge& edge, Tensor gradient) {
    if (edge.node->is_leaf()) {
      const auto& changed = static_cast<const LeafNode&>(*edge.node).changed;
      if (changed) gradient = follow_change(std::move(gradient), *changed);
    }
    const Turn turn = turn_of(*edge.node);
    auto found = pending_.lower_bound(turn);
    if (found == pending_.end() || found->first != turn) {
      found = pending_.emplace_hint(found, turn,
                                    Pending{edge.node, std::pmr::vector<GradSum>(&scratch_)});
    }
    Pending& pending = found->second;
    if (pending.sums.size() <= edge.output) pending.sums.resize(edge.output + 1);
    add_gradient(pending.sums[edge.output], std::move(gradient));
  }

  /// Leaves a table's SelectedRows apart if nobody looks at them now, as more may follow.
  bool retains_unjoined(Pending& pending) {
    if (request_ != nullptr || !pending.node->is_leaf()) return false;
    const GradSink& sink = pending.node->sink(0);
    auto& [first, others] = pending.sums[0];
    if (others.empty() || !sink.retain || !sink.hooks.empty() || sink.watcher) return false;
    retained_.emplace_back(Edge{pending.node}, std::move(first));
    for (Tensor& rows : others) retained_.emplace_back(Edge{pending.node}, std::move(rows));
    return true;
  }

  /// Shows a node's complete gradients to the hooks, and to whoever asked for them.
  void settle(const std::shared_ptr<GradNode>& node, Grads& grads) {
    for (size_t output = 0; output < grads.size(); ++output) {
      Tensor& gradient = grads[output];
      if (!gradient.defined()) continue;
      if (request_ == nullptr && !node->has_sink(output) && !node->renews_view) continue;
      const Edge home = home_of({node, output});
      const auto sink = [&]() -> GradSink& { return home.node->sink(home.output); };
      if (home.node->has_sink(home.output)) run_hooks(sink(), gradient);
      if (request_ != nullptr) {
        request_->deliver(home, gradient);
      } else if (home.node->retains(home.output)) {
        retained_.emplace_back(home, gradient);
        if (sink().watcher) watchers_.emplace_back(sink().watcher)->complete(gradient);
      }
    }
  }

  /// Has a node add to what its first input has received from others, where it can.
  bool adds_in_place(const GradNode& node, const Grads& grads, const Saved& saved) {
    if (grad_enabled() || !node.reads_a_part() || !saved.wants(0) || !grads[0].defined()) {
      return false;
    }
    const Edge& edge = node.inputs()[0].edge;
    const auto found = pending_.find(turn_of(*edge.node));
    if (found == pending_.end() || found->second.sums.size() <= edge.output) return false;
    const Tensor& total = found->second.sums[edge.output].total;
    const bool fits = total.defined() && total.is_dense() && is_private(total) &&
                      total.place() == grads[0].place() && total.shape() == saved.spec(0).shape &&
                      total.dtype() == saved.spec(0).dtype;
    if (fits) node.add_backward(grads[0], saved, total);
    return fits;
  }

  void propagate(const std::shared_ptr<GradNode>& node, Grads& grads) {
    const Stopwatch timing(Event::Kind::Gradient, node->name());
    const std::vector<GradNode::Value>& inputs = node->inputs();
    unwanted_.clear();
    for (size_t i = 0; request_ != nullptr && i < inputs.size(); ++i) {
      unwanted_.push_back(request_->wants(inputs[i].edge) ? 0 : 1);
    }
    Place place;
    for (Tensor& gradient : grads) {
      if (!gradient.defined()) continue;
      if (gradient.is_sparse()) gradient = to_dense(gradient);
      if (gradient.place().is_gpu()) place = gradient.place();
    }
    const PlaceGuard here(place);
    const FusionGuard fusion(node->fuses);
    const Saved saved(node, unwanted_);
    Grads results = adds_in_place(*node, grads, saved) ? Grads() : node->backward(grads, saved);
    grads.clear();
    if (const auto show = observer.load(std::memory_order_relaxed)) {
      // A rule may give more than is wanted, and what it gives for a constant does not matter.
      for (size_t i = 0; i < results.size(); ++i) {
        if (!saved.wants(i)) results[i] = {};
      }
      show({.op = node->name(), .results = results, .node = node.get()});
    }
    if (!retain_graph_) node->release();
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].defined() || !saved.wants(i)) continue;
      send(inputs[i].edge, conform(std::move(results[i]), inputs[i]));
    }
  }

  Check check_;
  ModeGuard mode_;
  bool retain_graph_;
  Request* request_;
  std::map<const GradNode*, uint64_t> oldest_consumers_;
  Scratch scratch_;
  std::pmr::map<Turn, Pending, std::greater<>> pending_{&scratch_};
  std::vector<std::shared_ptr<const GradWatcher>> watchers_;
  std::vector<std::pair<Edge, Tensor>> retained_;
  std::vector<uint8_t> unwanted_;
};

}  // namespace

void backward(TensorList outputs, TensorList seeds, bool retain_graph) {
  Pass(Check{"backward"}, {.retain_graph = retain_graph}, nullptr).run(outputs, seeds);
}

Tensors grad(TensorList outputs, TensorList inputs, TensorList seeds, const GradOptions& options) {
  const Check check{"grad"};
  Request request(outputs, inputs, options.constants);
  Pass pass(check, options, &request);
  pass.run(outputs, seeds);
  Tensors results = request.take_results();
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined()) {
      results[i] = make_private(std::move(results[i]));
    } else {
      check.value(options.allow_unused, "input ", i,
                  inputs[i].needs_gradient() ? " does not affect the outputs" : " stops gradients",
                  "; pass allow_unused=True to get None for it");
    }
  }
  return results;
}

}  // namespace umiak
