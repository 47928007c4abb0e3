#include "umiak/ops/shape/py_layer.h"

namespace umiak {
namespace {

struct PyLayerResult {
  static constexpr std::string_view name = "pylayer";

  static Spec infer(const Tensor& result, const Tensor& /*input*/) { return result.spec(); }

  static void run(const Backend& on, const Array& result, const Array& /*input*/,
                  const Array& out) {
    on.copy(result, out);
  }

  static Grads backward(const Tensor& /*grad*/, const Saved& /*saved*/) {
    Check{name}.fail(ErrorKind::NotImplemented,
                     "an exported model has only the forward of a PyLayer, so no gradient can pass "
                     "it; freeze what comes before it, or train the layer that was exported");
  }
};

}  // namespace

Tensor py_layer_result(const Tensor& result, TensorList inputs) {
  if (!is_inexact(result.dtype())) return result;
  if (std::ranges::none_of(inputs, is_inexact, &Tensor::dtype)) return result.detach();
  Tensor out = result;
  for (const Tensor& input : inputs) {
    if (is_inexact(input.dtype())) out = call(PyLayerResult{}, out, input);
  }
  return out;
}

}  // namespace umiak
