#include "umiak/ops/nn/activation.h"

#include "bindings/machinery/api.h"
#include "bindings/ops/channels.h"
#include "umiak/ops/elementwise/in_place.h"

namespace umiak::python {
namespace {

/// Paddle takes a bool, or the name of the approximation.
bool is_approximate(nb::handle value) {
  const Argument argument{"gelu", "approximate"};
  if (!nb::isinstance<nb::str>(value)) return from_python<bool>(value, argument);
  const std::string name = from_python<std::string>(value, argument);
  Check{"gelu"}.value(name == "tanh" || name == "none",
                      "approximate must be a bool, 'tanh' or 'none', got '", name, "'");
  return name == "tanh";
}

const Family kActivation([](Api& api) {
  api.functional(
      "gelu(x, approximate=False, name=None)",
      "Returns `x` times the normal distribution function of `x`, or its approximation by tanh.",
      [](const Tensor& x, nb::handle approximate) { return gelu(x, is_approximate(approximate)); });
  api.functional("silu(x, inplace=False, name=None)", "Returns `x * sigmoid(x)`.",
                 [](const Tensor& x, bool inplace) {
                   const auto apply = [](const Tensor& v, const Operand&) { return silu(v); };
                   return inplace ? update_in_place("silu", x, 0, apply) : silu(x);
                 });
  api.functional("swish(x, name=None)", "Returns `x * sigmoid(x)`.", silu);
  api.functional("mish(x, name=None)", "Returns `x * tanh(softplus(x))`.", mish);
  api.functional("leaky_relu(x, negative_slope=0.01, name=None)",
                 "Returns `x` with its negative elements scaled.", leaky_relu);
  api.functional("prelu(x, weight, data_format='NCHW', name=None)",
                 "Returns `x` with its negative elements scaled by one weight, or their channel's.",
                 prelu);
  api.functional("elu(x, alpha=1.0, name=None)",
                 "Returns `x` where it is positive, and elsewhere `alpha * expm1(x)`.", elu);
  api.functional("selu(x, scale=1.0507009873554805, alpha=1.6732632423543772, name=None)",
                 "Returns `scale * elu(x, alpha)`.", selu);
  api.functional("celu(x, alpha=1.0, name=None)",
                 "Returns `x` where it is positive, and elsewhere `alpha * expm1(x / alpha)`.",
                 celu);
  api.functional("hardtanh(x, min=-1.0, max=1.0, name=None)",
                 "Returns `x` held between the bounds.", hardtanh);
  api.functional("relu6(x, name=None)", "Returns `x` held between 0 and 6.", relu6);
  api.functional("hardsigmoid(x, slope=0.1666667, offset=0.5, name=None)",
                 "Returns `slope * x + offset` held between 0 and 1.", hardsigmoid);
  api.functional("hardswish(x, name=None)", "Returns `x * relu6(x + 3) / 6`.", hardswish);
  api.functional("softplus(x, beta=1, threshold=20, name=None)",
                 "Returns `log1p(exp(beta * x)) / beta`, or `x` where `beta * x > threshold`.",
                 softplus);
  api.functional("softsign(x, name=None)", "Returns `x / (1 + abs(x))`.", softsign);
  api.functional("hardshrink(x, threshold=0.5, name=None)",
                 "Returns zero where `abs(x)` is below the threshold, and elsewhere `x`.",
                 hardshrink);
  api.functional("softshrink(x, threshold=0.5, name=None)",
                 "Returns `x` moved towards zero by at most the threshold.", softshrink);
  api.functional("tanhshrink(x, name=None)", "Returns `x - tanh(x)`.", tanhshrink);
  api.functional("thresholded_relu(x, threshold=1.0, value=0.0, name=None)",
                 "Returns `x` where it is above the threshold, and elsewhere `value`.",
                 thresholded_relu);
  api.functional("glu(x, axis=-1, name=None)",
                 "Returns the first half of `axis` times the sigmoid of the second.", glu);
  api.functional("gumbel_softmax(x, temperature=1.0, hard=False, axis=-1, name=None)",
                 "Returns a differentiable draw from the softmax of `x`; one-hot with `hard`.",
                 gumbel_softmax);
});

}  // namespace
}  // namespace umiak::python
