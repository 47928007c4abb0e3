#include "umiak/dispatch/window.h"

#include "umiak/dispatch/call.h"

namespace umiak {
namespace {

/// Whether steps along different axes may lead to one element, as with sliding windows.
bool may_overlap_itself(const Array& x) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < x.rank() && x.size() > 0; ++axis) {
    if (x.shape(axis) > 1 && x.stride(axis) != 0)
      axes.emplace_back(std::abs(x.stride(axis)), x.shape(axis));
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

/// Where a view lies in its base. The dtypes differ for the parts of complex numbers, whose
/// gradients lie in memory as their values do.
struct Window {
  Spec spec;
  Dims strides;
  int64_t byte_offset;
  Dims base_strides;

  Window(const Array& base, const Array& view)
      : spec(view.spec()),
        strides(view.strides()),
        byte_offset(view.data() - base.data()),
        base_strides(base.strides()) {
    Check{"view"}.value(!base.repeats_elements(),
                        "cannot record a write to memory that its base repeats; clone it first");
    Check{"view"}.value(!may_overlap_itself(view),
                        "cannot record a write to memory that a view overlaps in; clone it first");
  }

  /// `base` must have the strides of the real one.
  Array on(const Array& base) const {
    return {base.storage(), base.data() + byte_offset, spec, strides};
  }

  /// A copy with those strides.
  Array lay_out(const Backend& backend, const Array& values) const {
    int64_t before = 0;
    int64_t after = 0;
    for (int axis = 0; axis < values.rank() && values.size() > 0; ++axis) {
      const int64_t reach = (values.shape(axis) - 1) * base_strides[axis];
      (reach < 0 ? before : after) += std::abs(reach);
    }
    const Array memory({{before + 1 + after}, values.dtype()}, values.place());
    Array copy = memory.strided(values.shape(), base_strides, before);
    backend.copy(values, copy);
    return copy;
  }
};

Tensor zeros_as(const Spec& spec, const Tensor& grad) {
  return Tensor(backend_for(grad.place()).zeros(spec, grad.place()));
}

struct ReadWindow {
  static constexpr std::string_view name = "read_window";
  static constexpr bool needs_values = true;
  Window window;

  Spec infer(const Tensor& /*base*/) const { return window.spec; }

  void run(const Backend& on, const Array& base, const Array& out) const {
    on.copy(window.on(base.strides() == window.base_strides ? base : window.lay_out(on, base)),
            out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const;
};

struct WriteWindow {
  static constexpr std::string_view name = "write_window";
  static constexpr bool needs_values = true;
  Window window;

  Spec infer(const Tensor& base, const Tensor& /*part*/) const { return base.spec(); }

  void run(const Backend& on, const Array& base, const Array& part, const Array& out) const {
    const bool is_direct = out.strides() == window.base_strides;
    const Array whole = is_direct ? (on.copy(base, out), out) : window.lay_out(on, base);
    on.copy(part, window.on(whole));
    if (!is_direct) on.copy(whole, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {saved.wants(0) ? call(*this, grad, zeros_as(saved.spec(1), grad)) : Tensor(),
            call(ReadWindow{window}, grad)};
  }
};

Grads ReadWindow::backward(const Tensor& grad, const Saved& saved) const {
  return {call(WriteWindow{window}, zeros_as(saved.spec(0), grad), grad)};
}

}  // namespace

Edge edge_of_window(const Tensor& base, const Array& view, const Edge& earlier) {
  const ReadWindow op{{base.array(), view}};
  if (!earlier.node) return {detail::make_node(op, base)};
  const Tensor at_first(view);
  at_first.set_edge(home_of(earlier));
  Edge edge{detail::make_node(op, base, at_first)};
  edge.node->renews_view = true;
  return edge;
}

Edge edge_of_overwritten(const Tensor& base, const Tensor& view) {
  return {detail::make_node(WriteWindow{{base.array(), view.array()}}, base, view)};
}

}  // namespace umiak
