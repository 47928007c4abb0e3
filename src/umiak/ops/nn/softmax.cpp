#include "umiak/ops/nn/softmax.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// A tensor of rank 0 is a line of one element.
Array with_an_axis(const Array& x) { return x.rank() == 0 ? x.strided({1}, {1}) : x; }

struct Softmax {
  static constexpr Keep keep = Keep::outputs();
  static constexpr bool keeps_lod = true;
  std::string_view name;
  int axis;
  SoftmaxForm form;
  UMIAK_FIELDS(name, axis, form)

  Spec infer(const Tensor& x) const { return x.spec(); }
  Fusion fusion_for(const Tensor& /*x*/) const {
    return {.form = Fusion::Form::Rowwise, .axes = axis, .is_costly = true};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.softmax(with_an_axis(x), axis, form, with_an_axis(out));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor y = saved.output();
    const bool logarithm = form == SoftmaxForm::Logarithm;
    if (grad_enabled()) {
      return {logarithm ? grad - exp(y) * sum(grad, {axis}, true)
                        : y * (grad - sum(grad * y, {axis}, true))};
    }
    const Tensor out(y.spec(), y.place());
    backend_for(y.place()).softmax_grad(with_an_axis(y.array()), with_an_axis(grad.array()), axis,
                                        logarithm, with_an_axis(out.array()));
    return {out};
  }
};

Tensor apply(std::string_view name, SoftmaxForm form, const Tensor& x, int64_t axis) {
  const Check check{name};
  const Softmax op{name, line_axis(check, axis, x.rank()), form};
  return cast(call(op, widen(check, x)), x.dtype());
}

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis) {
  return apply("softmax", SoftmaxForm::Floored, x, axis);
}

Tensor exact_softmax(const Tensor& x, int64_t axis) {
  return apply("softmax", SoftmaxForm::Exact, x, axis);
}

Tensor log_softmax(const Tensor& x, int64_t axis) {
  return apply("log_softmax", SoftmaxForm::Logarithm, x, axis);
}

}  // namespace umiak
