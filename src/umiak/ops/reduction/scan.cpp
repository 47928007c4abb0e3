#include "umiak/ops/reduction/scan.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

constexpr Kinds kReals{.highest = Kind::Floating};

/// `x` moved `distance` places along `axis`, towards its start if that is negative.
Tensor shifted(const Tensor& x, int axis, int64_t distance, const Scalar& fill) {
  const int64_t gap = std::min(std::abs(distance), x.shape(axis));
  const Tensor filler = full_like(narrow(x, axis, 0, gap), fill);
  const Tensor kept = narrow(x, axis, distance < 0 ? gap : 0, x.shape(axis) - gap);
  return concat(distance < 0 ? Tensors{kept, filler} : Tensors{filler, kept}, axis);
}

/// The t for which `t[i] = term[i] + factor[i] * t[i + onward]`. Doubling the reach solves that
/// without a division, so zeros need no care.
Tensor solve_recurrence(Tensor term, Tensor factor, int axis, int64_t onward) {
  for (int64_t reach = 1; reach < term.shape(axis); reach *= 2) {
    term = term + factor * shifted(term, axis, -onward * reach, 0);
    factor = factor * shifted(factor, axis, -onward * reach, 0);
  }
  return term;
}

struct Scan {
  std::string_view name;
  Reduction kind;
  int axis;
  bool reverse;
  DType dtype;
  UMIAK_FIELDS(name, kind, axis, reverse, dtype)

  Spec infer(const Tensor& x) const { return {x.shape(), dtype}; }

  void run(const Backend& on, const Array& x, const Array& out) const {
    if (x.rank() == 0) return on.copy(x, out);
    on.scan(kind, x, axis, reverse, out);
  }

  Keep keep_for(const Saved& /*saved*/) const {
    return (Keep::input(0) | Keep::outputs()).when(kind == Reduction::Product);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad.rank() == 0) return {grad};
    if (kind == Reduction::Sum) return {call(Scan{name, kind, axis, !reverse, dtype}, grad)};

    // The gradient at i is the product before i times t[i] = grad[i] + x[i + 1] t[i + 1].
    const int64_t onward = reverse ? -1 : 1;
    const DType wide = compute_dtype(dtype);
    const Tensor factor = shifted(conj(cast(saved.input(0), wide)), axis, -onward, 0);
    const Tensor tail = solve_recurrence(cast(grad, wide), factor, axis, onward);
    return {tail * shifted(conj(cast(saved.output(), wide)), axis, onward, 1)};
  }
};

struct ExtremeScan {
  static constexpr Keep keep = Keep::outputs();
  std::string_view name;
  int axis;
  DType dtype;
  UMIAK_FIELDS(name, axis, dtype)

  Specs infer(const Tensor& x) const {
    const Check check{name};
    kReals.require(check, x.dtype());
    check.type(dtype == DType::Int32 || dtype == DType::Int64, "dtype must be int32 or int64, got ",
               dtype);
    return {x.spec(), {x.shape(), dtype}};
  }

  Arrays make(const Backend& on, const Array& x) const {
    const Array positions({x.shape(), DType::Int64}, x.place());
    on.arg_scan(name == "cummax" ? Reduction::Max : Reduction::Min, x, axis, positions);
    return {take_along_axis(Tensor(x), Tensor(positions), axis).array(),
            on.contiguous(positions, dtype)};
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {add_along_axis(grad.shape(), saved.output(1), grad, axis)};
  }
};

struct LogCumSumExp {
  static constexpr std::string_view name = "logcumsumexp";
  static constexpr Keep keep = Keep::input(0);
  int axis;
  UMIAK_FIELDS(axis)

  static Spec infer(const Tensor& x) { return (kReals.require({name}, x.dtype()), x.spec()); }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.logcumsumexp(x, axis, false, out);
  }

  // The gradient at i sums `grad[j] * exp(x[i] - y[j])` over j from i. No exponent here is
  // positive, and float64 keeps the digits of the differences.
  Grads backward(const Tensor& grad, const Saved& saved) const {
    constexpr double kLargest = std::numeric_limits<double>::max();
    const Tensor x = cast(saved.input(0), DType::Float64);
    const Tensor y = clip(call(*this, x), -kLargest, {});
    const Tensor factor = exp(y - shifted(y, axis, -1, kLargest));
    return {exp(x - y) * solve_recurrence(cast(grad, DType::Float64), factor, axis, 1)};
  }
};

Tensor scan(std::string_view op, Reduction kind, const Tensor& x, std::optional<int64_t> axis,
            DType dtype) {
  if (!axis) return call(Scan{op, kind, 0, false, dtype}, flatten(x));
  return call(Scan{op, kind, line_axis({op}, *axis, x.rank()), false, dtype}, x);
}

Ranked scan_extreme(std::string_view op, const Tensor& x, std::optional<int64_t> axis,
                    DType dtype) {
  const int along = line_axis({op}, axis.value_or(0), x.rank());
  const Tensors outs = call(ExtremeScan{op, along, dtype}, axis && x.rank() > 0 ? x : flatten(x));
  if (axis && x.rank() == 0) return {reshape(outs[0], {}), reshape(outs[1], {})};
  return {outs[0], outs[1]};
}

}  // namespace

Tensor cumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  if (dtype) return scan("cumsum", Reduction::Sum, cast(x, *dtype), axis, *dtype);
  return scan("cumsum", Reduction::Sum, x, axis, is_inexact(x.dtype()) ? x.dtype() : DType::Int64);
}

Tensor cumprod(const Tensor& x, std::optional<int64_t> axis) {
  return scan("cumprod", Reduction::Product, x, axis, x.dtype());
}

Tensor exclusive_cumprod(const Tensor& x, int axis, bool reverse) {
  const Tensor running = call(Scan{"cumprod", Reduction::Product, axis, reverse, x.dtype()}, x);
  return shifted(running, axis, reverse ? -1 : 1, 1);
}

Ranked cummax(const Tensor& x, std::optional<int64_t> axis, DType index_dtype) {
  return scan_extreme("cummax", x, axis, index_dtype);
}

Ranked cummin(const Tensor& x, std::optional<int64_t> axis, DType index_dtype) {
  return scan_extreme("cummin", x, axis, index_dtype);
}

Tensor logcumsumexp(const Tensor& x, std::optional<int64_t> axis) {
  const LogCumSumExp op{line_axis({LogCumSumExp::name}, axis.value_or(0), x.rank())};
  const Tensor sums =
      call(op, cast(axis && x.rank() > 0 ? x : flatten(x), inexact_dtype(x.dtype())));
  return axis && x.rank() == 0 ? reshape(sums, {}) : sums;
}

}  // namespace umiak
