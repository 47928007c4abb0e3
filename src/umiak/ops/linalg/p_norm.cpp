#include "umiak/ops/linalg/p_norm.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/svd.h"
#include "umiak/ops/reduction/reduced_axes.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

double checked_order(const Check& check, double p) {
  check.value(!std::isnan(p), "p must be a number, got nan");
  return p;
}

/// The derivative of a p-norm by its elements `v`, in ops that can be differentiated again.
Tensor norm_slope(const Tensor& v, const Tensor& norm, double p) {
  if (p == 0) return sign(v) * 0;
  if (p == 1) return sign(v);
  if (std::isinf(p)) return where(equal(abs(v), norm), sign(v), 0);
  const Tensor flat = equal(norm, 0);
  const Tensor ratio = v / where(flat, 1, norm);
  if (p == 2) return ratio * logical_not(flat);
  const Tensor kink = logical_or(equal(v, 0), flat);
  return where(kink, 0, sign(v) * pow(where(kink, 1, abs(ratio)), p - 1));
}

/// `grad * norm_slope(x - y)` in one pass, for when no graph is being built.
Tensor fused_gradient(const Array& x, const Array& y, const Tensor& norm, const Tensor& grad,
                      double p) {
  Tensor out({broadcast_shapes({"dist"}, x.shape(), y.shape()), x.dtype()}, x.place());
  backend_for(x.place()).norm_grad(x, y, norm.array(), grad.array(), p, out.array());
  return out;
}

struct PNorm {
  static constexpr std::string_view name = "p_norm";
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();
  double p;
  ReducedAxes over;
  UMIAK_FIELDS(p, over)

  Spec infer(const Tensor& x) const { return {over.result(x.shape()), compute_dtype(x.dtype())}; }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.p_norm(x, over.axes, p, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor norm = over.aligned(saved.output());
    if (grad_enabled()) return {over.aligned(grad) * norm_slope(x, norm, p)};
    const Array origin = backend_for(x.place()).zeros({{}, x.dtype()}, x.place());
    return {fused_gradient(x.array(), origin, norm, over.aligned(grad), p)};
  }
};

struct Normalize {
  static constexpr std::string_view name = "normalize";
  static constexpr bool keeps_lod = true;
  double p;
  int axis;
  double epsilon;
  UMIAK_FIELDS(p, axis, epsilon)

  static Spec infer(const Tensor& x) { return x.spec(); }

  Tensor expand(const Tensor& x) const {
    if (is_at_hand(x)) {
      const Tensor norm = vector_norm(x, p, {axis}, true);
      if (is_within_range(norm)) return x / maximum(norm, epsilon);
    }
    return rescaled_normalize(x, p, axis, epsilon);
  }
};

struct Dist {
  static constexpr std::string_view name = "dist";
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();
  double p;
  UMIAK_FIELDS(p)

  Spec infer(const Tensor& x, const Tensor& y) const {
    element_count(broadcast_shapes({name}, x.shape(), y.shape()));
    return {{}, x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& y, const Array& out) const {
    const Shape shape = broadcast_shapes({name}, x.shape(), y.shape());
    on.dist(x.broadcast_to(shape), y.broadcast_to(shape), p, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor y = saved.input(1);
    const auto toward = [&](const Tensor& from, const Tensor& to) {
      return grad_enabled() ? grad * norm_slope(from - to, saved.output(), p)
                            : fused_gradient(from.array(), to.array(), saved.output(), grad, p);
    };
    if (!saved.wants(1)) return {toward(x, y)};
    if (!saved.wants(0)) return {{}, toward(y, x)};
    // The smaller side is the one to negate, once it has been summed.
    const bool x_larger = x.size() >= y.size();
    const Tensor larger = x_larger ? toward(x, y) : toward(y, x);
    const Tensor smaller = -sum_to_shape(larger, (x_larger ? y : x).shape());
    return x_larger ? Grads{larger, smaller} : Grads{smaller, larger};
  }
};

struct Cdist {
  static constexpr std::string_view name = "cdist";
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();
  double p;
  UMIAK_FIELDS(p)

  Spec infer(const Tensor& x, const Tensor& y) const {
    const Check check{name};
    check.value(p >= 0, "p must not be negative, got ", p);
    check.value(x.rank() >= 2 && y.rank() >= 2 && agree(x.shape().back(), y.shape().back()),
                "needs shapes [..., n, d] and [..., m, d], got ", x.shape(), " and ", y.shape());
    Shape shape =
        broadcast_shapes(check, x.shape().slice(0, x.rank() - 2), y.shape().slice(0, y.rank() - 2));
    shape.push_back(x.shape(x.rank() - 2));
    shape.push_back(y.shape(y.rank() - 2));
    return {shape, x.dtype()};
  }

  /// `points` with the batch axes of `distances`.
  static Array batched(const Array& points, const Array& distances) {
    const Shape batch = distances.shape().slice(0, distances.rank() - 2);
    return points.broadcast_to(points.shape().splice(0, points.rank() - 2, batch));
  }

  void run(const Backend& on, const Array& x, const Array& y, const Array& out) const {
    on.cdist(batched(x, out), batched(y, out), p, out);
  }

  Tensor gradient(const Tensor& x, const Tensor& y, const Tensor& distances,
                  const Tensor& grad) const {
    if (grad_enabled()) {
      const Tensor differences = unsqueeze(x, {-2}) - unsqueeze(y, {-3});
      const Tensor slope = norm_slope(differences, unsqueeze(distances, {-1}), p);
      return sum(unsqueeze(grad, {-1}) * slope, {-2});
    }
    const Array points = batched(x.array(), distances.array());
    Tensor out(points.spec(), x.place());
    backend_for(x.place()).cdist_grad(points, batched(y.array(), distances.array()),
                                      distances.array(), grad.array(), p, out.array());
    return out;
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor x = saved.input(0);
    const Tensor y = saved.input(1);
    Grads grads(2);
    if (saved.wants(0)) grads[0] = gradient(x, y, saved.output(), grad);
    if (saved.wants(1)) {
      grads[1] = gradient(y, x, swapaxes(saved.output(), -1, -2), swapaxes(grad, -1, -2));
    }
    return grads;
  }
};

/// The row axis and the column axis.
Dims matrix_axes(const Check& check, const Tensor& x, const Dims& axes) {
  check.value(axes.rank() == 2, "needs two axes, got ", axes);
  return distinct_axes(check, axes, x.rank());
}

/// The norm `p` of the singular values of the matrices on `axes`.
Tensor norm_of_singular_values(const Check& check, const Tensor& x, double p, const Dims& axes,
                               bool keepdim) {
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) order.push_back(axis);
  }
  const Tensor matrices = transpose(is_complex(x.dtype()) ? x : widen(check, x),
                                    order.splice(order.rank(), order.rank(), axes));
  const Tensor norm = cast(vector_norm(svdvals(matrices), p, {-1}), real_dtype(x.dtype()));
  return keepdim ? unsqueeze(norm, {std::min(axes[0], axes[1]), std::max(axes[0], axes[1])}) : norm;
}

}  // namespace

Tensor vector_norm(const Tensor& x, double p, const Dims& axes, bool keepdim) {
  const Check check{"norm"};
  const PNorm op{checked_order(check, p), {check, axes, x.rank(), keepdim}};
  if (is_complex(x.dtype())) return call(op, abs(x));
  // The CPU's kernel reads 16 bits itself, though not for the gradient.
  const bool stays_narrow = is_half(x.dtype()) && is_at_hand(x) && !x.needs_gradient();
  return cast(call(op, stays_narrow ? x : widen(check, x)), x.dtype());
}

Tensor matrix_norm(const Tensor& x, double p, const Dims& axes, bool keepdim) {
  const Check check{"matrix_norm"};
  const Dims pair = matrix_axes(check, x, axes);
  const double order = std::abs(p);
  const double extreme = std::copysign(INFINITY, p);
  if (order == 2) return norm_of_singular_values(check, x, extreme, pair, keepdim);
  check.value(order == 1 || std::isinf(p),
              "p must be 'fro', 'nuc', 1, 2, inf or minus one of those numbers, got ", p);
  const Tensor sums = vector_norm(x, 1, {pair[order == 1 ? 0 : 1]}, true);
  return vector_norm(sums, extreme, pair, keepdim);
}

Tensor nuclear_norm(const Tensor& x, const Dims& axes, bool keepdim) {
  const Check check{"matrix_norm"};
  return norm_of_singular_values(check, x, 1, matrix_axes(check, x, axes), keepdim);
}

Tensor normalize(const Tensor& x, double p, int64_t axis, double epsilon) {
  const Check check{"normalize"};
  const Normalize op{checked_order(check, p), line_axis(check, axis, x.rank()), epsilon};
  return cast(call(op, widen(check, x)), x.dtype());
}

Tensor dist(const Tensor& x, const Tensor& y, double p) {
  const Check check{"dist"};
  check_same_dtype(check, x, y);
  if (is_complex(x.dtype())) return vector_norm(x - y, p);
  return cast(call(Dist{checked_order(check, p)}, widen(check, x), widen(check, y)), x.dtype());
}

Tensor cdist(const Tensor& x, const Tensor& y, double p) {
  const Check check{"cdist"};
  check_same_dtype(check, x, y);
  return cast(call(Cdist{p}, widen(check, x), widen(check, y)), x.dtype());
}

}  // namespace umiak
