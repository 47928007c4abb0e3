#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "umiak/core/snapshot.h"
#include "umiak/dispatch/fusion/fusion.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// A gradient for each input or output. An undefined one is zero, and so are any left off the end.
using Grads = Tensors;

/// Which of an op's values its gradient rule reads. Shapes and dtypes are always there.
class Keep {
 public:
  constexpr Keep() = default;
  static constexpr Keep input(unsigned which) { return {uint64_t{1} << which, false}; }
  static constexpr Keep inputs_from(unsigned first) { return {~uint64_t{0} << first, false}; }
  static constexpr Keep inputs() { return inputs_from(0); }
  static constexpr Keep outputs() { return {0, true}; }

  constexpr Keep when(bool condition) const { return condition ? *this : Keep(); }
  constexpr Keep operator|(Keep other) const {
    return {inputs_ | other.inputs_, outputs_ || other.outputs_};
  }

  constexpr bool has_input(size_t which) const {
    return ((inputs_ >> std::min<size_t>(which, 63)) & 1U) != 0;
  }
  constexpr bool has_outputs() const { return outputs_; }

 private:
  constexpr Keep(uint64_t inputs, bool outputs) : inputs_(inputs), outputs_(outputs) {}

  uint64_t inputs_ = 0;
  bool outputs_ = false;
};

/// Takes a gradient and returns the one to go on with; an undefined result leaves it as it is.
using GradHook = std::function<Tensor(const Tensor&)>;

/// Follows the passes that collect a leaf's `grad`.
struct GradWatcher {
  /// Sees a pass's gradient after the hooks, as early as it is complete.
  std::function<void(const Tensor&)> complete;
  /// Comes when that pass has ended, and has updated every `grad`.
  std::function<void()> finished;
};

/// Gradients that are being added up. SelectedRows wait to be joined all at once, as joining each
/// to the rest would take quadratic time.
struct GradSum {
  Tensor total;
  Tensors later_rows;
};

/// What waits for the gradient of one tensor.
struct GradSink {
  std::map<int64_t, GradHook> hooks;
  std::shared_ptr<const GradWatcher> watcher;
  bool retain = false;
  GradSum grad;
  /// Whether somebody has read a `grad` of SelectedRows since it was last cleared.
  bool was_read = false;
  /// For such a `grad` that has grown since: the longer SelectedRows that it is the start of.
  std::shared_ptr<const SelectedRows> room;
  /// Stands for a `grad` of zeros that nobody has asked to see.
  bool cleared = false;
};

/// Takes a value that a gradient rule will need, and returns what gives it back then.
using Unpack = std::function<Tensor()>;
using Pack = std::function<Unpack(const Tensor&)>;

/// Has `pack` take the values that this thread's ops keep, unless it is empty. Returns the one that
/// did so until now.
Pack exchange_pack(Pack pack);

class Saved;

/// One recorded op in the backward graph.
class GradNode {
 public:
  /// Elements that a rule reads, which later writes to their tensor do not reach.
  struct Kept {
    explicit Kept(Array elements) : array(std::move(elements)) {}
    Array array;
    Snapshot snapshot{array};
    /// If it is set, it has the elements, and the array is empty.
    Unpack unpack;
  };

  /// An input or output as it was when the op ran.
  struct Value {
    Spec spec;
    Place place;
    Edge edge;
    std::unique_ptr<Kept> kept;
  };

  GradNode();
  GradNode(const GradNode&) = delete;
  GradNode& operator=(const GradNode&) = delete;
  virtual ~GradNode();

  virtual std::string_view name() const = 0;
  virtual bool is_leaf() const { return false; }

  /// The gradients of the inputs. Each may have any shape to which its input broadcasts, any dtype
  /// and any place: the engine sums, casts and moves it.
  virtual Grads backward(Grads& grads, const Saved& saved) const = 0;

  /// Whether it read only a part of its first input. It then has `add_backward`, which adds that
  /// input's gradient to `total`, and so needs no zeros around the part.
  virtual bool reads_a_part() const { return false; }
  virtual void add_backward(const Tensor& /*grad*/, const Saved& /*saved*/,
                            const Tensor& /*total*/) const {}

  /// Rises with the time of making, so that it orders every node after its inputs.
  uint64_t sequence() const { return sequence_; }

  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Value>& outputs() const { return outputs_; }

  void link_inputs(std::span<const Tensor* const> inputs);
  void keep_inputs(std::span<const Tensor* const> inputs, Keep keep);
  void keep_outputs(TensorList outputs, Keep keep);

  /// Lets go of the kept values. A rule that reads one cannot run again.
  virtual void release();

  GradSink& sink(size_t output);
  bool has_sink(size_t output) const { return output < sinks_.size(); }
  bool retains(size_t output) const { return has_sink(output) && sinks_[output].retain; }

  /// Whether it reads a view anew after a write to its base. Its second input is then the edge that
  /// the view had at first, which takes no gradient from it.
  bool renews_view = false;

  /// Whether its op ran with fusion on, as its rule then does.
  bool fuses = FusionGuard::is_on();

 private:
  uint64_t sequence_;
  std::vector<Value> inputs_;
  std::vector<Value> outputs_;
  std::vector<GradSink> sinks_;
};

/// The edge whose sink waits for the gradient of `edge`. All edges of one view have the same.
inline const Edge& home_of(const Edge& edge) {
  return edge.node && edge.node->renews_view ? edge.node->inputs()[1].edge : edge;
}

/// The end of the graph: the node of a tensor that no op made. It keeps what reaches it.
class LeafNode final : public GradNode {
 public:
  LeafNode() { sink(0).retain = true; }
  std::string_view name() const override { return "leaf"; }
  bool is_leaf() const override { return true; }
  Grads backward(Grads& /*grads*/, const Saved& /*saved*/) const override { return {}; }

  /// Its tensor as it is now, if it has got another shape, dtype or place than some graph recorded.
  std::optional<Value> changed;
};

/// What a gradient rule may know of its op's call.
class Saved {
 public:
  /// `unwanted` marks inputs whose gradients lead to nothing that was asked for.
  explicit Saved(const std::shared_ptr<GradNode>& node, std::span<const uint8_t> unwanted = {})
      : node_(node), unwanted_(unwanted) {}

  size_t input_count() const { return node_->inputs().size(); }

  bool wants(size_t input) const {
    return node_->inputs()[input].edge.node && (unwanted_.empty() || unwanted_[input] == 0);
  }

  const Spec& spec(size_t input) const { return node_->inputs()[input].spec; }

  // A kept value, with its history. These throw if an earlier pass has released it.
  Tensor input(size_t which) const;
  Tensors inputs_from(size_t first) const;
  Tensor output(size_t which = 0) const;

 private:
  Tensor restore(const GradNode::Value& value, const Edge& edge, std::string_view role) const;

  const std::shared_ptr<GradNode>& node_;
  std::span<const uint8_t> unwanted_;
};

}  // namespace umiak
