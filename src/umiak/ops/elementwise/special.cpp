#include "umiak/ops/elementwise/special.h"

#include <numbers>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/promotion.h"

namespace umiak {
namespace {

using enum Special;

constexpr auto kNames =
    std::to_array<std::string_view>({"i0", "i0e", "i1", "i1e", "frexp", "gammainc", "gammaincc",
                                     "gammainc_grad", "ldexp", "nextafter", "copysign", "gcd"});

std::string_view name_for(Special function) { return kNames[static_cast<size_t>(function)]; }

/// `i1(x) / x`, given `i1(x)`, or the same of `i1e`.
Tensor over_argument(const Tensor& value, const Tensor& x) {
  const Tensor is_zero = equal(x, 0);
  return where(is_zero, 0.5, value / where(is_zero, 1, x));
}

Tensor bessel_slope(Special function, const Tensor& x) {
  if (function == I0) return special(I1, x);
  if (function == I0e) return special(I1e, x) - sign(x) * special(I0e, x);
  const Tensor value = special(function, x);
  if (function == I1) return special(I0, x) - over_argument(value, x);
  return special(I0e, x) - sign(x) * value - over_argument(value, x);
}

/// In float64, as its terms nearly cancel.
Tensor gamma_density(const Tensor& concentration, const Tensor& point) {
  const Tensor a = cast(concentration, DType::Float64);
  const Tensor x = cast(point, DType::Float64);
  const Tensor is_flat = logical_or(isinf(x), logical_and(equal(a, 1), equal(x, 0)));
  return exp((a - 1) * log(where(is_flat, 1, x)) - x - lgamma(a));
}

/// Its inputs, one or two, have one dtype.
struct Evaluate {
  static constexpr Keep keep = Keep::inputs();
  Special function;
  std::string_view name = name_for(function);

  /// The op's name says it all.
  void list_fields(Attributes& /*listed*/) const {}

  Spec infer(TensorList inputs) const {
    const Check check{name};
    Kinds{.highest = function == Gcd ? Kind::Integer : Kind::Floating}.require(check,
                                                                               inputs[0].dtype());
    return {broadcast_shapes(check, inputs[0].shape(), inputs.back().shape()), inputs[0].dtype()};
  }

  void run(const Backend& on, const Arrays& inputs, const Array& out) const {
    const auto whole = [&](const Array& x) { return on.contiguous(x.broadcast_to(out.shape())); };
    const Array x = whole(inputs[0]);
    on.special(function, x, inputs.size() > 1 ? whole(inputs[1]) : x, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    if (function == Exponent) return {zeros_like(grad)};
    if (saved.input_count() == 1)
      return {grad * bessel_slope(function, cast(x, compute_dtype(x.dtype())))};
    const Tensor y = saved.input(1);
    if (function == NextAfter) return {grad, zeros_like(grad)};
    if (function == CopySign) return {grad * sign(x) * special(CopySign, 1, y), zeros_like(grad)};
    if (function == Ldexp) {
      return {special(Ldexp, grad, y),
              saved.wants(1) ? grad * special(Ldexp, x, y) * std::numbers::ln2 : Tensor()};
    }
    if (function == GammaIncSlope) {
      Check{"gammainc"}.fail(ErrorKind::NotImplemented, "has no second gradient for x");
    }
    const Tensor rise = function == GammaInc ? grad : -grad;
    return {saved.wants(0) ? rise * special(GammaIncSlope, x, y) : Tensor(),
            saved.wants(1) ? rise * gamma_density(x, y) : Tensor()};
  }
};

}  // namespace

Tensor special(Special function, const Tensor& x) {
  const Tensors inputs{cast(x, inexact_dtype(x.dtype()))};
  return call(Evaluate{function}, TensorList(inputs));
}

Tensor special(Special function, const Operand& x, const Operand& y) {
  DType dtype = result_type(x, y);
  if (function == CopySign && x.is_tensor() && !y.is_tensor() && is_integer(x.tensor().dtype()))
    return special(CopySign, x, full({{}, DType::Int8}, std::signbit(y.scalar().real()) ? -1 : 1));
  if (function != Gcd && function != CopySign) dtype = inexact_dtype(dtype);
  const Tensors inputs{cast(tensor_for(x, dtype), dtype), cast(tensor_for(y, dtype), dtype)};
  return call(Evaluate{function}, TensorList(inputs));
}

Tensor logit(const Tensor& x, double margin) {
  const DType dtype = inexact_dtype(x.dtype());
  Kinds{.highest = Kind::Floating}.require({"logit"}, dtype);
  // `1 - margin` may round to 1, so each side is held apart.
  const auto held = [&](const Tensor& side) {
    return margin > 0 ? clip(side, margin, 1 - margin) : side;
  };
  const Tensor wide = cast(x, compute_dtype(dtype));
  return cast(log(held(wide) / held(1 - wide)), dtype);
}

}  // namespace umiak
