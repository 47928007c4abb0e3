#include "umiak/dispatch/window.h"

#include "umiak/dispatch/call.h"

namespace umiak {
namespace {

struct Window {
  Shape shape;
  Dims strides;
  int64_t offset;

  Window(const Array& base, const Array& view)
      : shape(view.shape()),
        strides(view.strides()),
        offset((view.data() - base.data()) / base.item_size()) {}

  Array on(const Array& base) const { return base.strided(shape, strides, offset); }
};

Tensor zeros_as(const Spec& spec, const Tensor& grad) {
  return Tensor(backend_for(grad.place()).zeros(spec, grad.place()));
}

struct ReadWindow {
  static constexpr std::string_view name = "read_window";
  Window window;

  Spec infer(const Tensor& base) const { return {window.shape, base.dtype()}; }

  void run(const Backend& on, const Array& base, const Array& out) const {
    on.copy(window.on(on.contiguous(base)), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const;
};

struct WriteWindow {
  static constexpr std::string_view name = "write_window";
  Window window;

  Spec infer(const Tensor& base, const Tensor& /*part*/) const { return base.spec(); }

  void run(const Backend& on, const Array& base, const Array& part, const Array& out) const {
    on.copy(base, out);
    on.copy(part, window.on(out));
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

Edge edge_of_window(const Tensor& base, const Array& view) {
  return {detail::make_node(ReadWindow{{base.array(), view}}, base)};
}

Edge edge_of_overwritten(const Tensor& base, const Tensor& view) {
  return {detail::make_node(WriteWindow{{base.array(), view.array()}}, base, view)};
}

}  // namespace umiak
