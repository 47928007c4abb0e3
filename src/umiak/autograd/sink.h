#pragma once

// What becomes of a finished gradient: hooks see it, and a tensor's `grad` collects it.

#include <atomic>

#include "umiak/dispatch/grad_node.h"

namespace umiak {

/// The gradient that a leaf, or a tensor that retains its own, has collected. May be undefined.
Tensor grad_of(const Tensor& tensor);

/// Replaces the collected gradient; an undefined one removes it.
void set_grad(const Tensor& tensor, const Tensor& gradient);

/// Removes the collected gradient, or zeroes it if it is dense and `to_zero` is set.
void clear_grad(const Tensor& tensor, bool to_zero = true);

/// Gives a tensor other memory. A leaf stays the leaf of its graphs, with its hooks and watcher,
/// and its gradients follow it to a new dtype, place, or shape of the same size.
void replace_value(const Tensor& tensor, const Tensor& value);

/// Has a tensor that is no leaf collect its gradient too.
void retain_grad(const Tensor& tensor);

/// Replaces whoever watches a leaf's gradient.
void watch_grad(const Tensor& leaf, GradWatcher watcher);

/// Until it is set, a backward pass need not look for watchers.
inline std::atomic<bool> any_grad_is_watched;

/// Refers to a hook without keeping its tensor alive.
class HookHandle {
 public:
  HookHandle(const Edge& edge, int64_t id) : node_(edge.node), output_(edge.output), id_(id) {}

  /// Returns whether the hook was still there.
  bool remove() const;

 private:
  std::weak_ptr<GradNode> node_;
  size_t output_;
  int64_t id_;
};

/// Hooks run in the order in which they were added.
HookHandle add_hook(const Tensor& tensor, GradHook hook);

// The rest is for the engine. A gradient in flight may be a broadcast view or be shared with
// others.

/// A gradient for a leaf as it was, made fit for the leaf as it is.
Tensor follow_change(Tensor gradient, const GradNode::Value& leaf);

/// Adds a dense or sparse gradient, in place where nobody would notice.
void add_gradient(GradSum& sum, Tensor gradient);

/// All that was added, which is undefined if nothing was.
Tensor& total_of(GradSum& sum);

/// Whether it lies in contiguous memory that nothing else refers to.
bool is_private(const Tensor& gradient);

/// The gradient in such memory.
Tensor make_private(Tensor gradient);

void run_hooks(const GradSink& sink, Tensor& gradient);
void add_to_sink(GradSink& sink, Tensor gradient);

}  // namespace umiak
