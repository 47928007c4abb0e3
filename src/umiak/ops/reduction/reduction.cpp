#include "umiak/ops/reduction/reduction.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/kernels/float_range.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/reduction/scan.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// For a reduction over these rising axes. Only a sum can take the first ones in parts.
Fusion fusion_over(Reduction kind, const Tensor& x, const Dims& axes, DType result) {
  if (!x.stored().is_contiguous()) return {};  // Its order of terms depends on its whole layout.
  int leading = 0;
  while (leading < axes.rank() && axes[leading] == leading) ++leading;
  if (leading == 0) return {Fusion::Form::Fold, axes.empty() ? 0 : static_cast<int>(axes[0])};
  const bool adds =
      kind == Reduction::Sum && (result == DType::Float32 || result == DType::Float64);
  return {adds ? Fusion::Form::Total : Fusion::Form::None, leading};
}

/// The base of ops that run the `reduce` kernel.
struct Reducing {
  Reduction kind;
  ReducedAxes over;
  UMIAK_FIELDS(kind, over)

  Fusion fusion_for(const Tensor& x) const { return fusion_over(kind, x, over.axes, x.dtype()); }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.reduce(kind, x, over.axes, out);
  }
};

struct Sum : Reducing {
  static constexpr std::string_view name = "sum";
  DType dtype;
  UMIAK_FIELDS_AFTER(Reducing, dtype)

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), dtype}; }
  Fusion fusion_for(const Tensor& x) const { return fusion_over(kind, x, over.axes, dtype); }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {broadcast_view(over.aligned(grad), saved.spec(0).shape)};
  }
};

struct SumToShape {
  static constexpr std::string_view name = "reduce_as";
  Shape shape;
  UMIAK_FIELDS(shape)

  Spec infer(const Tensor& x) const {
    Check{name}.value(broadcasts_to(shape, x.shape()), shape, " does not broadcast to ", x.shape());
    return {shape, x.dtype()};
  }

  Dims summed_axes(int rank) const {
    const int added = rank - shape.rank();
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis < added || shape[axis - added] == 1) axes.push_back(axis);
    }
    return axes;
  }

  Fusion fusion_for(const Tensor& x) const {
    return fusion_over(Reduction::Sum, x, summed_axes(x.rank()), x.dtype());
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.reduce(Reduction::Sum, x, summed_axes(x.rank()), out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {broadcast_view(grad, saved.spec(0).shape)};
  }
};

struct Mean : Reducing {
  static constexpr std::string_view name = "mean";

  Spec infer(const Tensor& x) const {
    Check{"mean"}.type(x.dtype() != DType::Bool, "x must hold numbers, got bool; cast it first");
    return {over.result(x.shape()), x.dtype()};
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Shape& shape = saved.spec(0).shape;
    const Tensor share = cast(grad, compute_dtype(grad.dtype())) / over.count(shape);
    return {broadcast_view(over.aligned(cast(share, grad.dtype())), shape)};
  }
};

struct Prod : Reducing {
  static constexpr std::string_view name = "prod";
  static constexpr Keep keep = Keep::input(0);

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), x.dtype()}; }

  // The product of all the others: those before times those after, one axis at a time.
  Grads backward(const Tensor& grad, const Saved& saved) const {
    const DType wide = compute_dtype(grad.dtype());
    Tensor factors = conj(cast(saved.input(0), wide));
    Tensor result = cast(over.aligned(grad), wide);
    for (const int64_t reduced : over.axes) {
      const auto axis = static_cast<int>(reduced);
      for (const bool reverse : {false, true}) {
        result = result * exclusive_cumprod(factors, axis, reverse);
      }
      factors = prod(factors, {axis}, true);
    }
    return {result};
  }
};

void check_has_extreme(const Check& check, const Tensor& x, const ReducedAxes& over) {
  check.type(!is_complex(x.dtype()), "x must be real, got ", x.dtype());
  check.value(over.count(x.shape()) != 0, "axes ", over.axes, " of shape ", x.shape(),
              " hold no element to choose");
}

struct Extreme : Reducing {
  static constexpr Keep keep = Keep::input(0) | Keep::outputs();
  std::string_view name;

  Spec infer(const Tensor& x) const {
    check_has_extreme({kind == Reduction::Max ? "max" : "min"}, x, over);
    return {over.result(x.shape()), x.dtype()};
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor chosen = logical_or(equal(x, over.aligned(saved.output())), isnan(x));
    const DType wide = compute_dtype(grad.dtype());
    const Tensor ties = cast(sum(chosen, over.axes, true), wide);
    return {where(chosen, over.aligned(cast(grad, wide)) / ties, 0)};
  }
};

struct ArgExtreme {
  std::string_view name;
  Reduction kind;
  ReducedAxes over;
  DType dtype;
  UMIAK_FIELDS(name, kind, over, dtype)

  Spec infer(const Tensor& x) const {
    const Check check{kind == Reduction::Max ? "argmax" : "argmin"};
    check_has_extreme(check, x, over);
    check.value(dtype == DType::Int32 || dtype == DType::Int64,
                "dtype must be int32 or int64, got ", dtype);
    check.value(
        dtype == DType::Int64 || over.count(x.shape()) <= std::numeric_limits<int32_t>::max(),
        "the positions in shape ", x.shape(), " do not fit int32");
    return {over.result(x.shape()), dtype};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    const Array positions =
        dtype == DType::Int64 ? out : Array({out.shape(), DType::Int64}, out.place());
    if (over.axes.rank() == 1) {
      on.arg_reduce(kind, x, static_cast<int>(over.axes[0]), positions);
    } else {
      on.arg_reduce(kind, on.reshape(x, {x.size()}), 0, positions);
    }
    if (dtype != DType::Int64) on.copy(positions, out);
  }
};

struct Logical : Reducing {
  std::string_view name;

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), DType::Bool}; }
};

struct EqualAll {
  static constexpr std::string_view name = "equal_all";

  Spec infer(const Tensor& /*x*/, const Tensor& /*y*/) const { return {{}, DType::Bool}; }

  Tensor expand(const Tensor& x, const Tensor& y) const {
    if (x.shape() == y.shape()) return all(equal(x, y));
    return Tensor(backend_for(x.place()).zeros({{}, DType::Bool}, x.place()));
  }
};

/// Integers give the default floating dtype.
DType floating_result(const Check& check, const Tensor& x) {
  check.type(!is_complex(x.dtype()), "x must be real, got ", x.dtype());
  return is_floating(x.dtype()) ? x.dtype() : default_dtype();
}

struct LogSumExp {
  static constexpr std::string_view name = "logsumexp";
  ReducedAxes over;
  UMIAK_FIELDS(over)

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), floating_result({name}, x)}; }

  Tensor expand(const Tensor& x) const {
    const Spec spec = infer(x);
    const Tensor wide = cast(x, compute_dtype(spec.dtype));
    if (x.size() == 0) return cast(log(sum(wide, over.axes, over.keepdim)), spec.dtype);
    // The result does not depend on the shift, so no gradient goes through it.
    const Tensor largest = max(wide.detach(), over.axes, over.keepdim);
    const Tensor shift = where(isfinite(largest), largest, 0);
    const Tensor total = sum(exp(wide - over.aligned(shift)), over.axes, over.keepdim);
    return cast(log(total) + shift, spec.dtype);
  }
};

struct Variance {
  std::string_view name;
  ReducedAxes over;
  double correction;
  bool root;
  UMIAK_FIELDS(name, over, correction, root)

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), floating_result({name}, x)}; }

  Tensor expand(const Tensor& x) const {
    const DType dtype = infer(x).dtype;
    const Tensor wide = cast(x, compute_dtype(dtype));
    const double freedom = std::max(static_cast<double>(over.count(x.shape())) - correction, 0.0);
    const bool is_undefined = freedom == 0 || x.size() == 0;
    if (is_at_hand(x) || is_undefined) {
      const Tensor centre = mean(wide, over.axes, true);
      const Tensor spread = sum(square(wide - centre), over.axes, over.keepdim) / freedom;
      if (is_undefined || is_accurate(spread, centre)) {
        return cast(root ? sqrt(spread) : spread, dtype);
      }
    }
    return cast(rescaled_spread(wide, over.axes, over.keepdim, freedom, root), dtype);
  }

  /// Whether no square left the range, and the rounding of the mean is small beside the spread.
  static bool is_accurate(const Tensor& spread, const Tensor& centre) {
    constexpr double kFarthestMean = 256;
    const NoGrad no_grad;
    return is_within_range(spread - square(reshape(centre, spread.shape()) / kFarthestMean),
                           FloatRange<float>::kLeastSum);
  }
};

ReducedAxes over(std::string_view op, const Tensor& x, const Dims& axes, bool keepdim) {
  return {{op}, axes, x.rank(), keepdim};
}

Dims listed(std::optional<int64_t> axis) { return axis ? Dims{*axis} : Dims{}; }

}  // namespace

Tensor sum(const Tensor& x, const Dims& axes, bool keepdim, std::optional<DType> dtype) {
  const Reducing how{Reduction::Sum, over("sum", x, axes, keepdim)};
  if (dtype) return call(Sum{how, *dtype}, cast(x, *dtype));
  const bool widens = x.dtype() == DType::Bool || x.dtype() == DType::Int32;
  return call(Sum{how, widens ? DType::Int64 : x.dtype()}, x);
}

Tensor sum_to_shape(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : call(SumToShape{shape}, x);
}

Tensor mean(const Tensor& x, const Dims& axes, bool keepdim) {
  if (!is_integer(x.dtype())) return mean_in_own_dtype(x, axes, keepdim);
  return cast(mean_in_own_dtype(cast(x, DType::Float64), axes, keepdim), default_dtype());
}

Tensor mean_in_own_dtype(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Mean{{Reduction::Mean, over("mean", x, axes, keepdim)}}, x);
}

Tensor prod(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Prod{{Reduction::Product, over("prod", x, axes, keepdim)}}, x);
}

Tensor max(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Extreme{{Reduction::Max, over("max", x, axes, keepdim)}, "max"}, x);
}

Tensor min(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Extreme{{Reduction::Min, over("min", x, axes, keepdim)}, "min"}, x);
}

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  return call(ArgExtreme{"argmax", Reduction::Max, over("argmax", x, listed(axis), keepdim), dtype},
              x);
}

Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdim, DType dtype) {
  return call(ArgExtreme{"argmin", Reduction::Min, over("argmin", x, listed(axis), keepdim), dtype},
              x);
}

Tensor all(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Logical{{Reduction::Min, over("all", x, axes, keepdim)}, "all"},
              cast(x, DType::Bool));
}

Tensor any(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Logical{{Reduction::Max, over("any", x, axes, keepdim)}, "any"},
              cast(x, DType::Bool));
}

Tensor count_nonzero(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(Sum{{Reduction::Sum, over("count_nonzero", x, axes, keepdim)}, DType::Int64},
              cast(x, DType::Bool));
}

Tensor equal_all(const Tensor& x, const Tensor& y) { return call(EqualAll{}, x, y); }

Tensor logsumexp(const Tensor& x, const Dims& axes, bool keepdim) {
  return call(LogSumExp{over("logsumexp", x, axes, keepdim)}, x);
}

Tensor variance(const Tensor& x, const Dims& axes, bool keepdim, double correction) {
  return call(Variance{"var", over("var", x, axes, keepdim), correction, false}, x);
}

Tensor standard_deviation(const Tensor& x, const Dims& axes, bool keepdim, double correction) {
  return call(Variance{"std", over("std", x, axes, keepdim), correction, true}, x);
}

}  // namespace umiak
