#include "umiak/dispatch/tensor.h"

#include <algorithm>
#include <functional>

#include "umiak/core/snapshot.h"
#include "umiak/dispatch/fusion/recipe.h"
#include "umiak/dispatch/grad_node.h"
#include "umiak/dispatch/mode.h"
#include "umiak/dispatch/recorder.h"
#include "umiak/dispatch/window.h"
#include "umiak/kernels/backend.h"

namespace umiak {
namespace {

/// A copy whose axes lie in memory in the same order, so that a kernel rounds alike on both.
Array copy_in_order(const Backend& on, const Array& x) {
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) order.push_back(axis);
  Dims back = order;
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return std::abs(x.stride(static_cast<int>(axis)));
  });
  for (int axis = 0; axis < x.rank(); ++axis) back[static_cast<int>(order[axis])] = axis;
  return on.copy_of(x.permute(order)).permute(back);
}

bool has_hooks(const Edge& edge) {
  const auto& [node, output] = home_of(edge);
  return node && node->has_sink(output) && !node->sink(output).hooks.empty();
}

}  // namespace

Tensor::Tensor(SelectedRows sparse) : Tensor(Array(sparse.value.spec())) {
  state_->sparse = std::make_shared<SelectedRows>(std::move(sparse));
}

Tensor::Tensor(std::shared_ptr<Symbol> symbol, const Spec& spec, bool stop_gradient)
    : Tensor(Array(spec)) {
  state_->stop_gradient = stop_gradient;
  state_->symbol = std::move(symbol);
}

NoValue::NoValue(const std::string& variable)
    : Error(ErrorKind::Type, "variable '" + variable +
                                 "' has no value until its program runs: fetch it, or branch on it "
                                 "with static.nn.cond") {}

void Tensor::has_no_value() const { throw NoValue(symbol()->name()); }

void Tensor::evaluate() const {
  evaluated(stored());
  (is_sparse() ? state_->sparse->value : state_->array).attach();
}

Scalar Tensor::item() const {
  const Array& value = array();
  Check{"item"}.value(size() == 1, "needs a tensor of one element, got shape ", shape());
  return Scalar::load(to_place(value, {}).data(), dtype());
}

void Tensor::set_stop_gradient(bool stop) const {
  follow_base();
  state_->stop_gradient = stop;
  state_->follows_base = !stop;
  if (is_symbol()) return symbol()->set_stop_gradient(stop);
  if (!stop && !state_->edge.node) {
    state_->edge = {std::make_shared<LeafNode>()};
    state_->base = nullptr;
  }
}

bool Tensor::is_leaf() const {
  if (is_symbol()) return symbol()->is_leaf();
  return !edge().node || edge().node->is_leaf();
}

Tensor Tensor::detach() const {
  if (is_symbol()) {
    const auto run = [](TensorList inputs) { return Tensors{inputs[0].detach()}; };
    Recorder& recorder = mode().recorder != nullptr ? *mode().recorder : symbol()->recorder();
    return recorder.record({"share_data", {}, run}, {this, 1}, {&spec(), 1})[0];
  }
  if (has_hidden_layout()) make_row_major();
  Tensor alias(state_->array);
  alias.state_->sparse = state_->sparse;
  alias.state_->lod = state_->lod;
  return alias;
}

bool Tensor::is_sole_owner() const {
  const std::shared_ptr<Storage>& storage = stored().storage();
  const std::shared_ptr<State>& base = state_->base;
  // A base that only this view keeps alive is out of everybody's sight too.
  const bool hidden_base = base.use_count() == 1 && base->array.storage() == storage;
  const long own_references = hidden_base ? 2 : 1;
  return state_.use_count() == 1 && storage.use_count() == own_references &&
         state_->sparse.use_count() <= 1 && !storage->is_external();
}

Tensor Tensor::shared_until_written() const {
  struct Watched {
    explicit Watched(SelectedRows rows) : sparse(std::move(rows)) {}
    SelectedRows sparse;
    Snapshot snapshot{sparse.value};
  };
  const auto watched = std::make_shared<Watched>(stored_rows());
  Tensor shared(state_->array);
  shared.state_->sparse = {watched, &watched->sparse};
  return shared;
}

void Tensor::separate_snapshots() const {
  const Backend& on = backend_for(place());
  Storage& storage = *array().storage();
  compute_readers(storage);
  Snapshot::separate(storage, [&](const Array& kept) { return copy_in_order(on, kept); });
}

void Tensor::rebind(const Tensor& other) const {
  other.follow_base();
  if (other.has_hidden_layout()) other.make_row_major();
  State next = *other.state_;
  if (next.base == state_) {
    // It becomes a view of itself, and so stays the base of its other views.
    next.base = nullptr;
    next.recorded_writes = state_->recorded_writes;
  }
  // The sources could lead back to it.
  next.source.reset();
  *state_ = std::move(next);
}

void Tensor::set_edge(Edge edge) const {
  state_->edge = std::move(edge);
  state_->stop_gradient = false;
}

void Tensor::set_view_of(const Tensor& source) const {
  state_->base = source.base().state_;
  state_->source = source.state_ != state_->base ? source.state_ : nullptr;
  state_->recorded_writes = state_->base->recorded_writes;
  state_->follows_base = grad_enabled() && (!source.state_->base || source.state_->follows_base);
}

Tensor Tensor::base() const {
  Tensor base = *this;
  // A base that was rebound to other memory is this view's base no longer.
  if (state_->base && state_->base->array.storage() == state_->array.storage()) {
    base.state_ = state_->base;
  }
  return base;
}

Tensor Tensor::history_for_write(const Check& check, bool values_need_gradient) const {
  const Tensor whole = base();
  const bool is_trained = whole.needs_gradient() && whole.is_leaf();
  if (is(whole)) {
    check.value(
        !is_trained,
        "cannot write to a leaf tensor that needs its gradient; write under no_grad or to a clone");
    return *this;
  }
  if (is_trained) {
    // A leaf has no history to enter, and takes just the values.
    follow_base();
    state_->base = nullptr;
    if (!values_need_gradient && !needs_gradient()) return {};
    return *this;
  }
  if (state_->follows_base) return *this;
  // A view that stops gradients goes on doing so, unless the values bring some.
  Tensor view = values_need_gradient ? *this : Tensor(array());
  view.set_view_of(whole);
  view.rebuild_edge();
  return view;
}

void Tensor::record_write(Edge edge) const {
  const Tensor whole = base();
  if (!is(whole)) {
    const Tensor written(array());
    written.set_edge(std::move(edge));
    for (Tensor view = *this; view.defined() && !view.is(whole) && view.base().is(whole);
         view.state_ = view.state_->source.lock()) {
      view.state_->has_hooks |= has_hooks(view.edge());
      if (!view.state_->has_hooks || view.array().repeats_elements()) {
        view.state_->was_written = true;
        continue;
      }
      // Read anew from the base, its gradient would pass its hooks by.
      view.continue_history(edge_of_overwritten(view, written));
      ++view.state_->recorded_writes;
    }
    edge = edge_of_overwritten(whole, written);
  }
  whole.continue_history(std::move(edge));
  ++whole.state_->recorded_writes;
}

void Tensor::continue_history(Edge edge) const {
  // A request to retain the gradient is about the tensor, so it moves on to the new history.
  const Edge& before = home_of(state_->edge);
  if (before.node && before.node->retains(before.output)) {
    before.node->sink(before.output).retain = false;
    edge.node->sink(edge.output).retain = true;
  }
  set_edge(std::move(edge));
}

void Tensor::rebuild_edge() const {
  state_->recorded_writes = state_->base->recorded_writes;
  const Tensor whole = base();
  if (is(whole) || !state_->follows_base || !whole.needs_gradient()) return;
  // A write through it gave it a new value, and its earlier edge may lie behind that.
  const bool is_new = std::exchange(state_->was_written, false);
  Edge edge = edge_of_window(whole, laid_out(), is_new ? Edge{} : state_->edge);
  is_new ? continue_history(std::move(edge)) : set_edge(std::move(edge));
}

}  // namespace umiak
