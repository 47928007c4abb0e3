#include "umiak/ops/elementwise/elementwise.h"

#include <cmath>
#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct Cast {
  static constexpr std::string_view name = "cast";
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  static constexpr Fusion fusion{Fusion::Form::Map};
  DType dtype;
  UMIAK_FIELDS(dtype)

  Spec infer(const Tensor& x) const { return {x.shape(), dtype}; }
  static void run(const Backend& on, const Array& x, const Array& out) { on.copy(x, out); }
  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {grad}; }
};

/// Its inputs are the condition and those of the two branches that are not numbers.
struct Where {
  static constexpr std::string_view name = "where";
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  static constexpr Fusion fusion{Fusion::Form::Map};
  static constexpr Keep keep = Keep::input(0);
  DType dtype;
  std::optional<Scalar> x;
  std::optional<Scalar> y;
  UMIAK_FIELDS(dtype, x, y)

  Spec infer(const Tensor& condition, TensorList branches) const {
    const Check check{name};
    check.type(condition.dtype() == DType::Bool, "needs a bool condition, got ", condition.dtype());
    Shape shape = condition.shape();
    for (const Tensor& branch : branches) shape = broadcast_shapes(check, shape, branch.shape());
    return {shape, dtype};
  }

  void run(const Backend& on, const Array& condition, const Arrays& branches,
           const Array& out) const {
    on.where(condition, x ? ArrayOrNumber(*x) : branches.front(),
             y ? ArrayOrNumber(*y) : branches.back(), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(saved.input_count());
    const size_t last = grads.size() - 1;
    if (!x && saved.wants(1)) grads[1] = where(saved.input(0), grad, 0);
    if (!y && saved.wants(last)) grads[last] = where(saved.input(0), 0, grad);
    return grads;
  }
};

struct Clip {
  static constexpr std::string_view name = "clip";
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  static constexpr Fusion fusion{Fusion::Form::Map};
  static constexpr Keep keep = Keep::input(0);
  DType dtype;
  std::optional<Scalar> min;
  std::optional<Scalar> max;
  UMIAK_FIELDS(dtype, min, max)

  Spec infer(const Tensor& x) const {
    if (min && max) {
      Check{name}.value(!(min->real() > max->real()), "min ", *min, " is above max ", *max);
    }
    if (is_integer(dtype)) {
      // Every element would become such a bound, which the dtype cannot hold.
      const bool is_signed = dtype != DType::UInt8;
      const int64_t top = is_signed ? INT64_MAX >> (64 - 8 * item_size(dtype)) : UINT8_MAX;
      const int64_t bottom = is_signed ? -top - 1 : 0;
      Check{name}.value((!min || min->integer() <= top) && (!max || max->integer() >= bottom),
                        "no ", dtype, " lies within the bounds");
    }
    return {x.shape(), dtype};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    // A bound may lie beyond a narrow integer's range.
    const DType working = is_inexact(dtype) ? dtype : DType::Int64;
    if (min) on.binary(BinaryOp::Maximum, working, x, *min, out);
    if (max) on.binary(BinaryOp::Minimum, working, min ? out : x, *max, out);
  }

  // An element that lies on a bound keeps its gradient.
  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0).detach();
    return {where(equal(call(*this, x), x), grad, 0)};
  }
};

/// `x` with `bound` wherever `x` is `beyond` it. A bound of one element adds no axes.
Tensor hold_at(const Tensor& x, BinaryOp beyond, const Tensor& bound) {
  const Tensor limit = bound.size() == 1 ? reshape(bound, {}) : bound;
  return where(binary(beyond, x, limit), limit, x);
}

std::optional<Scalar> number_in(const std::optional<Operand>& operand) {
  if (!operand || operand->is_tensor()) return std::nullopt;
  return operand->scalar();
}

/// The nearest multiple of `unit`, the even one in a tie. Float64 would lose digits of `x`.
Tensor round_to(const Tensor& x, int64_t unit) {
  const Tensor below = floor_divide(x, unit);
  const Tensor rises = greater_than(remainder(x, unit) * 2 + remainder(below, 2), unit);
  return (below + cast(rises, x.dtype())) * unit;
}

/// `number` as an integer if it is one, so that it leaves an integer tensor exact.
Scalar whole_if_possible(const Scalar& number) {
  const bool whole =
      is_floating(number.dtype()) && Scalar(number.integer()).real() == number.real();
  return whole ? Scalar(number.integer()) : number;
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : call(Cast{dtype}, x); }

Tensor shift_in_zeros(const Operand& x, const Operand& y) {
  Tensor shifted = binary(BinaryOp::ShiftRight, x, y);
  if (shifted.dtype() == DType::UInt8) return shifted;
  // The sign bit alone, shifted one place less, covers just the places that the sign has filled.
  const Tensor sign_bit = neutral_for(Combine::Max, shifted.dtype());
  const Tensor places = cast(tensor_for(y, shifted.dtype()), shifted.dtype());
  const Tensor filled = binary(BinaryOp::ShiftRight, sign_bit, places - 1);
  return where(equal(places, 0), shifted, bitwise_and(shifted, bitwise_not(filled)));
}

Tensor trunc_divide(const Operand& x, const Operand& y) {
  if (is_inexact(result_type(x, y))) return trunc(x / y);
  const Tensor below = floor_divide(x, y);
  return below + logical_and(less_than(below, 0), remainder(x, y));
}

Tensor real(const Tensor& x) { return cast(x, real_dtype(x.dtype())); }

Tensor frac(const Tensor& x) { return x - trunc(x); }

Tensor round(const Tensor& x, int64_t decimals) {
  if (is_complex(x.dtype())) {
    return binary(BinaryOp::Complex, round(real(x), decimals), round(imag(x), decimals));
  }
  if (decimals == 0 || (decimals > 0 && !is_inexact(x.dtype()))) return unary(UnaryOp::Round, x);
  const double places = std::min(std::abs(static_cast<double>(decimals)), 308.0);
  const double unit = std::pow(10.0, places);
  if (x.dtype() == DType::Int64 && unit < 0x1p62) return round_to(x, static_cast<int64_t>(unit));
  if (decimals < 0) return cast(round(cast(x, DType::Float64) / unit) * unit, x.dtype());
  const Tensor wide = cast(x, compute_dtype(x.dtype()));
  // A value too large to scale has no digits that far after the point.
  const Tensor scaled = wide * unit;
  return cast(where(isfinite(scaled), round(scaled) / unit, wide), x.dtype());
}

Tensor where(const Tensor& condition, const Operand& x, const Operand& y) {
  std::array<Tensor, 2> branches;
  size_t count = 0;
  if (x.is_tensor()) branches[count++] = x.tensor();
  if (y.is_tensor()) branches[count++] = y.tensor();
  return call(Where{result_type(x, y), number_in(x), number_in(y)}, condition,
              TensorList(branches.data(), count));
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  if (!min && !max) return clone(x);
  DType dtype = x.dtype();
  for (const auto& bound : {min, max}) {
    const DType met = bound ? result_type(x, *bound) : dtype;
    if (kind_of(met) > kind_of(dtype)) dtype = met;
  }
  Kinds{.highest = Kind::Floating}.require(Check{"clip"}, dtype);

  const Clip by_numbers{dtype, number_in(min), number_in(max)};
  Tensor out = by_numbers.min || by_numbers.max ? call(by_numbers, x) : x;
  if (min && min->is_tensor()) out = hold_at(out, BinaryOp::Less, min->tensor());
  if (max && max->is_tensor()) out = hold_at(out, BinaryOp::Greater, max->tensor());
  return cast(out, dtype);
}

Tensor scale(const Tensor& x, const Operand& factor, const Scalar& bias, bool bias_after_scale) {
  if (factor.is_tensor()) {
    const Shape& shape = factor.tensor().shape();
    Check{"scale"}.value(agree(element_count(shape), 1), "needs one factor, got shape ", shape);
  }
  const Operand gain = factor.is_tensor() ? Operand(reshape(factor.tensor(), {}))
                                          : whole_if_possible(factor.scalar());
  if (bias.real() == 0 && bias.imag() == 0) return cast(x * gain, x.dtype());
  const Scalar shift = whole_if_possible(bias);
  const Tensor wide = cast(x, compute_dtype(x.dtype()));
  return cast(bias_after_scale ? wide * gain + shift : (wide + shift) * gain, x.dtype());
}

Tensor lerp(const Tensor& x, const Tensor& y, const Operand& weight) {
  return x + weight * (y - x);
}

Tensor add_n(TensorList terms) {
  const Check check{"add_n"};
  check.value(!terms.empty(), "needs at least one tensor");
  Tensor total = terms.size() == 1 ? clone(terms[0]) : terms[0];
  for (const Tensor& term : terms.subspan(1)) {
    // Losses of shape [1], as Paddle 2 gave them, are added to those of rank 0.
    const bool are_numbers = term.rank() + total.rank() == 1 &&
                             agree(term.rank() == 1 ? term.shape(0) : total.shape(0), 1);
    check.value(are_numbers || agree(term.shape(), total.shape()), "shapes ", total.shape(),
                " and ", term.shape(), " differ");
    total = total + term;
  }
  return total;
}

Tensor isclose(const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
  const NoGrad no_grad;
  const DType dtype = promote_types(result_type(x, y), DType::Float64);
  const Tensor a = cast(x, dtype);
  const Tensor b = cast(y, dtype);
  const Tensor gap = abs(a - b);
  const Tensor near = logical_and(isfinite(gap), less_equal(gap, abs(b) * rtol + atol));
  const Tensor close = logical_or(near, equal(a, b));
  return equal_nan ? logical_or(close, logical_and(isnan(a), isnan(b))) : close;
}

}  // namespace umiak
