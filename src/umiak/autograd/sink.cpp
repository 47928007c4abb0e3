#include "umiak/autograd/sink.h"

#include <atomic>

#include "umiak/dispatch/mode.h"
#include "umiak/kernels/backend.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak {
namespace {

GradSink& sink_of(const Check& check, const Tensor& tensor) {
  const Edge& edge = home_of(tensor.edge());
  if (tensor.stop_gradient() || !edge.node) {
    check.fail(ErrorKind::Runtime, "needs a tensor with a value whose stop_gradient is False");
  }
  return edge.node->sink(edge.output);
}

GradSink* find_sink(const Tensor& tensor) {
  const Edge& edge = home_of(tensor.edge());
  return edge.node && edge.node->has_sink(edge.output) ? &edge.node->sink(edge.output) : nullptr;
}

/// That of the tensor, or float32 for a leaf of 16 bits that keeps a master gradient.
DType grad_dtype(const Tensor& tensor) {
  const GradNode* node = tensor.edge().node.get();
  if (node == nullptr || !node->is_leaf()) return tensor.dtype();
  const auto& changed = static_cast<const LeafNode*>(node)->changed;
  return changed ? changed->spec.dtype : tensor.dtype();
}

Shape dense_shape(const Tensor& gradient) {
  return gradient.is_sparse() ? gradient.stored_rows().dense_shape() : gradient.shape();
}

/// Whether it is SelectedRows of a table that has this shape, or has since grown to it.
bool has_rows_of(const Tensor& gradient, const Shape& table) {
  return gradient.is_sparse() && !table.empty() && gradient.stored_rows().height <= table[0] &&
         gradient.shape().replace(0, table[0]) == table;
}

/// SelectedRows that no write to another tensor can change.
Tensor isolated(Tensor sparse) {
  if (is_private(sparse)) return sparse.detach();
  if (sparse.stored().storage()->is_external()) return make_private(std::move(sparse)).detach();
  return sparse.shared_until_written();
}

/// Joins the later rows to a `grad` that was read before, and so may be read after every pass. Its
/// memory doubles when it is full, which keeps the time linear.
void append_later_rows(GradSink& sink) {
  const auto start_of = [](const SelectedRows& all, int64_t slots, int64_t height) {
    return Tensor(SelectedRows{all.rows.slice(0, 0, slots), all.value.slice(0, 0, slots), height});
  };
  Tensors parts = std::exchange(sink.grad.later_rows, {});
  const SelectedRows first = sink.grad.total.sparse();
  int64_t used = first.value.shape(0);
  int64_t slots = used;
  int64_t height = first.height;
  for (const Tensor& part : parts) {
    slots += part.shape(0);
    height = std::max(height, part.sparse().height);
  }
  if (!sink.room || sink.room->value.data() != first.value.data() ||
      sink.room->rows.data() != first.rows.data() || sink.room->rows.size() < slots) {
    const Spec values{first.value.shape().replace(0, 2 * slots), first.value.dtype()};
    sink.room = std::make_shared<SelectedRows>(SelectedRows{
        {{{2 * slots}, DType::Int64}, first.rows.place()}, {values, first.value.place()}});
    parts.insert(parts.begin(), sink.grad.total);
    used = 0;
  }
  const auto append = [&](const Array& from, const Array& to) {
    backend_for(to.place()).copy(from, to.slice(0, used, from.shape(0)));
  };
  for (const Tensor& part : parts) {
    append(part.sparse().rows, sink.room->rows);
    append(part.sparse().value, sink.room->value);
    used += part.shape(0);
  }
  sink.grad.total = start_of(*sink.room, slots, height);
}

}  // namespace

Tensor grad_of(const Tensor& tensor) {
  GradSink* sink = find_sink(tensor);
  if (sink == nullptr) return {};
  if (sink->was_read && !sink->grad.later_rows.empty()) append_later_rows(*sink);
  Tensor& grad = total_of(sink->grad);
  sink->was_read = grad.defined() && grad.is_sparse();
  if (!sink->was_read) sink->room = nullptr;
  if (std::exchange(sink->cleared, false)) {
    const Spec spec{tensor.shape(), grad_dtype(tensor)};
    grad = Tensor(backend_for(tensor.place()).zeros(spec, tensor.place()));
  }
  if (grad.defined() && grad.is_sparse() && grad.stored_rows().height < tensor.shape(0)) {
    // The table has grown since the lookup.
    Tensor taller(SelectedRows{grad.sparse().rows, grad.sparse().value, tensor.shape(0)});
    grad = {};
    grad = isolated(std::move(taller));
  }
  return grad;
}

void set_grad(const Tensor& tensor, const Tensor& gradient) {
  if (!gradient.defined()) return clear_grad(tensor, false);
  const Check check{"grad"};
  const DType dtype = grad_dtype(tensor);
  check.value(dense_shape(gradient) == tensor.shape() &&
                  (gradient.dtype() == tensor.dtype() || gradient.dtype() == dtype),
              "the tensor is ", tensor.dtype(), tensor.shape(), " and the gradient ",
              gradient.dtype(), dense_shape(gradient));
  GradSink& sink = sink_of(check, tensor);
  if (total_of(sink.grad).is(gradient)) return;
  Tensor total = gradient.detach();
  if (total.dtype() != dtype) total = with_rows_of(total, cast(values_of(total), dtype));
  sink.grad.total = make_private(to_place(std::exchange(total, {}), tensor.place()));
  sink.cleared = false;
}

void clear_grad(const Tensor& tensor, bool to_zero) {
  GradSink* sink = find_sink(tensor);
  if (sink == nullptr) return;
  const Tensor& grad = sink->grad.total;
  const bool is_dense = grad.defined() && grad.is_dense();
  if (to_zero && is_dense && !grad.is_sole_owner()) {
    grad.prepare_write();
    backend_for(tensor.place()).fill(0, grad.array());
    return grad.array().storage()->count_write();
  }
  sink->cleared = to_zero && (is_dense || sink->cleared);
  sink->grad = {};
  sink->was_read = false;
  sink->room = nullptr;
}

void replace_value(const Tensor& tensor, const Tensor& value) {
  const bool stop = tensor.stop_gradient();
  const bool is_leaf = !tensor.edge().node || tensor.edge().node->is_leaf();
  // One that had no memory does not know its place.
  const bool fits = tensor.shape() == value.shape() && tensor.dtype() == value.dtype() &&
                    (tensor.is_symbol() ? !is_leaf : tensor.place() == value.place());
  const Edge edge = fits || is_leaf ? tensor.edge() : Edge{};
  if (edge.node && !fits) {
    auto& leaf = static_cast<LeafNode&>(*edge.node);
    const DType dtype = value.dtype() == tensor.dtype() ? grad_dtype(tensor) : value.dtype();
    GradNode::Value now{{value.shape(), dtype}, value.place()};
    GradSum& sum = leaf.sink(0).grad;
    const bool has_grown = sum.total.defined() && has_rows_of(sum.total, value.shape()) &&
                           sum.total.dtype() == dtype && sum.total.place() == value.place();
    if (sum.total.defined() && !has_grown) {
      const NoGrad no_grad;
      const Tensor grad = total_of(sum);
      const bool follows =
          element_count(dense_shape(grad)) == value.size() || has_rows_of(grad, value.shape());
      sum.total = follows ? make_private(follow_change(grad, now)).detach() : Tensor();
    }
    leaf.changed = std::move(now);
  }
  tensor.rebind(value.detach());
  if (edge.node) tensor.set_edge(edge);
  tensor.set_stop_gradient(stop);
}

void retain_grad(const Tensor& tensor) { sink_of(Check{"retain_grads"}, tensor).retain = true; }

void watch_grad(const Tensor& leaf, GradWatcher watcher) {
  const Check check{"watch_grad"};
  check.value(leaf.is_leaf(), "needs a leaf tensor");
  sink_of(check, leaf).watcher = std::make_shared<GradWatcher>(std::move(watcher));
  any_grad_is_watched = true;
}

bool HookHandle::remove() const {
  const std::shared_ptr<GradNode> node = node_.lock();
  return node && node->sink(output_).hooks.erase(id_) > 0;
}

HookHandle add_hook(const Tensor& tensor, GradHook hook) {
  static std::atomic<int64_t> next_id{0};
  const int64_t id = next_id++;
  sink_of(Check{"register_hook"}, tensor).hooks.emplace(id, std::move(hook));
  return {home_of(tensor.edge()), id};
}

Tensor follow_change(Tensor gradient, const GradNode::Value& leaf) {
  const auto& [shape, dtype] = leaf.spec;
  if (!has_rows_of(gradient, shape) && dense_shape(gradient) != shape) {
    Check{"backward"}.value(element_count(dense_shape(gradient)) == element_count(shape),
                            "a tensor of shape ", dense_shape(gradient), " has been given shape ",
                            shape, " since the forward pass");
    gradient = reshape(to_dense(gradient), shape);
  }
  return to_place(with_rows_of(gradient, cast(values_of(gradient), dtype)), leaf.place);
}

void add_gradient(GradSum& sum, Tensor gradient) {
  Tensor& total = sum.total;
  if (!total.defined()) {
    total = std::move(gradient);
  } else if (total.is_sparse() && gradient.is_sparse()) {
    sum.later_rows.push_back(std::move(gradient));
  } else if (total.is_sparse() || gradient.is_sparse()) {
    if (total_of(sum).is_sparse()) std::swap(total, gradient);
    total = make_private(std::move(total));
    add_rows(total, gradient);
  } else if (total.is_deferred() || gradient.is_deferred()) {
    total = total + gradient;
  } else {
    if (!is_private(total)) std::swap(total, gradient);
    if (is_private(total) && !grad_enabled()) {
      accumulate(total, gradient);
    } else {
      total = total + gradient;
    }
  }
}

Tensor& total_of(GradSum& sum) {
  if (sum.later_rows.empty()) return sum.total;
  Tensors parts{sum.total};
  parts.insert(parts.end(), sum.later_rows.begin(), sum.later_rows.end());
  sum = {concat_rows(parts), {}};
  return sum.total;
}

bool is_private(const Tensor& gradient) {
  // Deferred rows wait for their optimizer. A dense gradient would only keep its inputs alive.
  const Array& values = gradient.is_sparse() ? gradient.stored() : gradient.laid_out();
  return gradient.is_sole_owner() && values.is_contiguous();
}

Tensor make_private(Tensor gradient) {
  if (is_private(gradient)) return gradient;
  return with_rows_of(gradient, clone(values_of(gradient)));
}

void run_hooks(const GradSink& sink, Tensor& gradient) {
  if (sink.hooks.empty()) return;
  // A copy, because a hook may add and remove hooks.
  for (const auto& [id, hook] : std::map(sink.hooks)) {
    gradient = make_private(std::move(gradient));
    const Tensor replacement = hook(gradient);
    if (!replacement.defined()) continue;
    Check{"register_hook"}.value(dense_shape(replacement) == dense_shape(gradient) &&
                                     replacement.dtype() == gradient.dtype(),
                                 "a hook turned a gradient of ", gradient.dtype(),
                                 dense_shape(gradient), " into one of ", replacement.dtype(),
                                 dense_shape(replacement));
    gradient = to_place(replacement, gradient.place());
  }
}

void add_to_sink(GradSink& sink, Tensor gradient) {
  sink.cleared = false;
  Tensor& total = sink.grad.total;
  if (total.defined() && total.is_dense() && total.array().is_contiguous() &&
      !gradient.array().may_overlap(total.array())) {
    // In place, so that a `grad` that the user holds goes on showing the total.
    if (gradient.is_sparse()) return add_rows(total, gradient);
    total.prepare_write();
    accumulate(total, gradient);
    return total.array().storage()->count_write();
  }
  add_gradient(sink.grad,
               gradient.is_sparse() ? isolated(std::move(gradient)) : std::move(gradient));
  if (total.is_dense()) total = make_private(std::move(total)).detach();
}

}  // namespace umiak
