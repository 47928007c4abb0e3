#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "umiak/core/array.h"
#include "umiak/core/lod.h"
#include "umiak/core/scalar.h"
#include "umiak/core/selected_rows.h"

namespace umiak {

class GradNode;
class Symbol;

/// Where a tensor's gradient goes: to one output of the node that made it.
struct Edge {
  std::shared_ptr<GradNode> node;
  size_t output = 0;

  friend bool operator==(const Edge&, const Edge&) = default;
};

/// Thrown where the value of a symbol is needed.
class NoValue : public Error {
 public:
  explicit NoValue(const std::string& variable);
};

/// A dense array, SelectedRows or a program's variable, together with its gradient edge.
///
/// A Tensor is a handle, like a Python reference: copies are the same tensor, and a const one may
/// still be written to. A default-constructed one is undefined and stands for "no tensor".
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(Array array) : state_(std::make_shared<State>(std::move(array))) {}
  explicit Tensor(SelectedRows sparse);
  Tensor(std::shared_ptr<Symbol> symbol, const Spec& spec, bool stop_gradient);

  /// Dense, contiguous and uninitialised.
  Tensor(const Spec& spec, Place place) : state_(std::make_shared<State>(spec, place)) {}

  bool defined() const { return state_ != nullptr; }
  bool is(const Tensor& other) const { return state_ == other.state_; }
  bool is_dense() const { return !is_sparse() && !is_symbol(); }
  bool is_sparse() const { return state_->sparse != nullptr; }
  bool is_symbol() const { return state_->symbol != nullptr; }

  // A symbol's sizes may be kUnknown. Those of SelectedRows are the ones of its value.
  const Spec& spec() const { return state_->array.spec(); }
  const Shape& shape() const { return spec().shape; }
  int64_t shape(int axis) const { return shape()[axis]; }
  int rank() const { return shape().rank(); }
  int64_t size() const { return state_->array.size(); }
  DType dtype() const { return spec().dtype; }
  Place place() const { return stored().place(); }

  /// The stored elements. Throws for a symbol.
  const Array& array() const {
    if (has_hidden_layout()) make_row_major();
    return laid_out();
  }

  /// The same for a kernel to read, in whatever layout they have. See layout.h.
  const Array& laid_out() const {
    if (is_symbol()) has_no_value();
    if (stored().is_deferred()) evaluate();
    return stored();
  }
  bool has_hidden_layout() const {
    return !state_->array.is_contiguous() && state_->array.storage()->hides_layout();
  }

  /// Whether fusion has yet to compute its elements. `array`, `laid_out` and `sparse` do that.
  bool is_deferred() const {
    return stored().is_deferred() && stored().storage()->data() == nullptr;
  }

  /// Its elements as they are, which may be deferred. A symbol's have no data.
  const Array& stored() const { return is_sparse() ? state_->sparse->value : state_->array; }

  const SelectedRows& sparse() const { return (laid_out(), stored_rows()); }
  const SelectedRows& stored_rows() const { return *state_->sparse; }
  const std::shared_ptr<Symbol>& symbol() const { return state_->symbol; }

  /// The value of a tensor of one element.
  Scalar item() const;

  /// Null if there is none.
  const std::shared_ptr<const Lod>& lod() const { return state_->lod; }
  void set_lod(std::shared_ptr<const Lod> lod) const { state_->lod = std::move(lod); }

  /// The number of writes to its storage.
  int64_t version() const { return array().storage()->version(); }

  bool stop_gradient() const { return (follow_base(), state_->stop_gradient); }
  void set_stop_gradient(bool stop) const;
  bool needs_gradient() const { return !stop_gradient() && is_inexact(dtype()); }

  /// Whether no recorded op made it.
  bool is_leaf() const;

  /// Has no node if the tensor never needed a gradient.
  const Edge& edge() const { return (follow_base(), state_->edge); }

  /// The same value and memory, without a history. A symbol's is a new variable.
  Tensor detach() const;

  /// Whether this handle alone reaches the memory, so that nobody would see a write to it.
  bool is_sole_owner() const;

  /// These SelectedRows, with values that go on sharing their memory until somebody writes there.
  Tensor shared_until_written() const;

  /// Must come before a write to its memory: gives a copy to whoever needs the old values.
  void prepare_write() const {
    if (array().storage()->has_snapshots()) separate_snapshots();
  }

  /// Makes every handle to this tensor stand for `other`, with its value and history.
  void rebind(const Tensor& other) const;

  // The rest is for `call` and the backward engine.

  /// Makes it an output of a recorded op.
  void set_edge(Edge edge) const;

  /// Declares that it shares `source`'s memory, so that a write to one enters both histories.
  void set_view_of(const Tensor& source) const;

  /// The tensor whose memory a view shares; itself if it is no view.
  Tensor base() const;

  /// Whether it, or the tensor that it is a view of, needs a gradient.
  bool shares_history() const {
    return needs_gradient() || (state_->base && base().needs_gradient());
  }

  /// The handle on its memory in whose history a write belongs, which is undefined if there is
  /// nothing to record. Throws for a leaf that needs its gradient.
  Tensor history_for_write(const Check& check, bool values_need_gradient) const;

  /// Enters a write in its history and in those of the tensors that share its memory.
  void record_write(Edge edge) const;

 private:
  friend class Ownership;

  struct State {
    explicit State(Array&& value) : array(std::move(value)) {}
    State(const Spec& spec, Place place) : array(spec, place) {}

    Array array;  // has data only if the tensor is dense
    std::shared_ptr<SelectedRows> sparse;
    std::shared_ptr<Symbol> symbol;
    std::shared_ptr<const Lod> lod;
    Edge edge;
    std::shared_ptr<State> base;
    /// For a view of a view, the latter.
    std::weak_ptr<State> source;
    /// For a base, the writes recorded on it. For a view, those that its edge accounts for.
    int64_t recorded_writes = 0;
    bool stop_gradient = true;
    /// False for a view that was cut off from gradients on purpose.
    bool follows_base = true;
    /// For a view, whether a write that its edge does not account for went through it.
    bool was_written = false;
    /// For a view, whether it had hooks at some write through it.
    bool has_hooks = false;
  };

  void evaluate() const;
  [[noreturn]] void has_no_value() const;
  void make_row_major() const;

  void follow_base() const {
    if (state_->base && state_->recorded_writes != state_->base->recorded_writes) rebuild_edge();
  }
  void rebuild_edge() const;
  void continue_history(Edge edge) const;
  void separate_snapshots() const;

  std::shared_ptr<State> state_;
};

using Tensors = std::vector<Tensor>;
using TensorList = std::span<const Tensor>;

/// `x` itself if it lies on `place`, and otherwise a copy there, through which gradients flow.
Tensor to_place(const Tensor& x, Place place);

/// An op's optional input: a list of the tensor itself, or an empty one if it is undefined.
inline TensorList if_defined(const Tensor& tensor) { return {&tensor, tensor.defined() ? 1U : 0U}; }

}  // namespace umiak
