#include "umiak/ops/linalg/svd.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/eigen.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/reduction.h"

namespace umiak {
namespace {

double precision_of(DType dtype) { return real_dtype(dtype) == DType::Float64 ? 0x1p-52 : 0x1p-23; }

Tensor largest(const Tensor& values) { return vector_norm(values.detach(), INFINITY, {-1}, true); }

struct Svd {
  static constexpr std::string_view name = "svd";
  static constexpr Keep keep = Keep::outputs();
  bool full_matrices;
  UMIAK_FIELDS(full_matrices)

  Specs infer(const Tensor& x, const Check& check = {name}) const {
    check_matrices(check, x);
    const int64_t m = rows_of(x);
    const int64_t n = columns_of(x);
    const int64_t k = shorter_side(x);
    return {{batched(x, {m, full_matrices ? m : k}), x.dtype()},
            {batched(x, {k}), real_dtype(x.dtype())},
            {batched(x, {full_matrices ? n : k, n}), x.dtype()}};
  }

  static void run(const Backend& on, const Array& x, const Arrays& outs) {
    on.svd(x, outs.data(), outs[1], &outs[2]);
  }

  // Where singular values meet or vanish the vectors have no derivative, and those terms are left
  // out.
  static Grads backward(const Grads& grads, const Saved& saved) {
    const Tensor values = saved.output(1);
    const Tensor is_noise = less_equal(values, largest(values) * precision_of(DType::Float64));
    const Tensor s = as_row(where(is_noise, 0, values));
    const int64_t k = columns_of(s);
    const Tensor of_u = gradient_of_leading_columns(saved.output(0), grads[0], k);
    const Tensor of_v = gradient_of_leading_columns(adjoint(saved.output(2)), adjoint(grads[2]), k);
    const Tensor u = narrow(saved.output(0), -1, 0, k);
    const Tensor vh = narrow(saved.output(2), -2, 0, k);
    const auto skew = [](const Tensor& m) { return (m - adjoint(m)) / 2; };

    const Tensor turn_u = matmul(adjoint(u), of_u);
    const Tensor turn_v = matmul(vh, of_v);
    const Tensor turning = skew(turn_u + turn_v) * reciprocal_or_zero(s - transposed(s)) +
                           skew(turn_u - turn_v) * reciprocal_or_zero(s + transposed(s));
    const Tensor within = matmul(u * as_row(grads[1]) + matmul(u, turning), vh);
    if (rows_of(u) == columns_of(vh)) return {within};
    // The vectors of the longer side may also leave the space that they span.
    if (rows_of(u) > k)
      return {within + matmul((of_u - matmul(u, turn_u)) * reciprocal_or_zero(s), vh)};
    return {within +
            matmul(u * reciprocal_or_zero(s), adjoint(of_v) - matmul(adjoint(turn_v), vh))};
  }
};

struct Svdvals {
  static constexpr std::string_view name = "svdvals";

  static Spec infer(const Tensor& x) { return Svd{}.infer(x, {name})[1]; }

  static Tensor expand(const Tensor& x) {
    if (!needs_only_values(x)) return svd(x)[1];
    Tensor values(infer(x), x.place());
    backend_for(x.place()).svd(x.array(), nullptr, values.array(), nullptr);
    return values;
  }
};

struct MatrixRank {
  static constexpr std::string_view name = "matrix_rank_atol_rtol";
  bool hermitian;
  UMIAK_FIELDS(hermitian)

  Spec infer(const Tensor& x, const Tensor& atol, TensorList rtol) const {
    const Check check{"matrix_rank"};
    (hermitian ? check_square : check_matrices)(check, x);
    Shape shape = broadcast_shapes(check, batched(x, {}), atol.shape());
    if (!rtol.empty()) shape = broadcast_shapes(check, shape, rtol[0].shape());
    return {shape, DType::Int64};
  }

  Tensor expand(const Tensor& x, const Tensor& atol, TensorList rtol) const {
    const NoGrad no_grad;
    const Tensor wide = cast(x, compute_dtype(x.dtype()));
    const Tensor s = hermitian ? abs(eigvalsh(wide)) : svdvals(wide);
    const double noise =
        precision_of(x.dtype()) * static_cast<double>(std::max(rows_of(x), columns_of(x)));
    const Tensor share = rtol.empty() ? cast(equal(atol, 0), s.dtype()) * noise : rtol[0];
    return sum(greater_than(s, maximum(as_column(atol), as_column(share) * largest(s))), {-1});
  }
};

/// A pseudo-inverse that is already known, with the gradient that holds while the rank does. That
/// of `svd` would miss terms where singular values are equal, as in an orthogonal matrix.
struct Pinv {
  static constexpr std::string_view name = "pinv";
  static constexpr Keep keep = Keep::input(0) | Keep::outputs();

  static Spec infer(const Tensor& /*x*/, const Tensor& known) { return known.spec(); }

  static void run(const Backend& on, const Array& /*x*/, const Array& known, const Array& out) {
    on.copy(known, out);
  }

  static Grads backward(const Tensor& grad, const Saved& saved) {
    const Tensor x = saved.input(0);
    const Tensor p = saved.output();
    if (rows_of(x) >= columns_of(x)) return {of_tall(x, p, grad)};
    return {adjoint(of_tall(adjoint(x), adjoint(p), adjoint(grad)))};
  }

  /// The products are grouped so that none is larger than `x`.
  static Tensor of_tall(const Tensor& x, const Tensor& p, const Tensor& grad) {
    const Tensor ph = adjoint(p);
    const Tensor right = matmul(adjoint(grad), matmul(p, ph));
    const Tensor left = matmul(ph, matmul(p, adjoint(grad)));
    return right - matmul(x, matmul(p, right)) + left - matmul(left, matmul(p, x)) -
           matmul(ph, matmul(grad, ph));
  }
};

struct Truncated {
  Tensor inverse;
  Tensor values;
  /// Whether each of the values counts as zero.
  Tensor dropped;
};

Truncated truncated_inverse(const Tensor& x, const Operand& rcond) {
  const Tensors parts = svd(x);
  const Tensor& s = parts[1];
  const Tensor dropped = less_equal(s, cast(rcond * largest(s), s.dtype()));
  const Tensor scales = where(dropped, 0, 1 / where(dropped, 1, s));
  const Tensor inverse = conj(matmul(parts[2] * as_column(scales), parts[0], true, true));
  if (needs_only_values(x)) return {inverse, s, dropped};
  const Tensor kept = x - matmul(parts[0] * as_row(where(dropped, s, 0)), parts[2]);
  return {call(Pinv{}, kept, inverse), s, dropped};
}

Tensor residuals(const Tensor& a, const Tensor& x, const Tensor& b) {
  const Tensor errors = matmul(a, x) - b;
  return sum(real(errors * conj(errors)), {-2});
}

struct Lstsq {
  static constexpr std::string_view name = "lstsq";
  double rcond;
  std::string driver;
  UMIAK_FIELDS(rcond, driver)

  bool gives_values() const { return driver == "gelsd" || driver == "gelss"; }

  /// An unknown side counts as the longer one.
  bool gives_residuals(const Tensor& a) const {
    return driver != "gelsy" && columns_of(a) != kUnknown &&
           (rows_of(a) == kUnknown || rows_of(a) > columns_of(a));
  }

  Specs infer(const Tensor& a, const Tensor& b) const {
    const Check check{name};
    check.value(driver == "gels" || driver == "gelsy" || gives_values(),
                "driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', got '", driver, "'");
    const Spec x = solutions_for(check, a, b);
    const Shape none{0};
    return {x,
            {gives_residuals(a) ? x.shape.erase(x.shape.rank() - 2) : none, real_dtype(x.dtype)},
            {driver == "gels" ? none : batched(a, {}), DType::Int32},
            {gives_values() ? batched(a, {shorter_side(a)}) : none, real_dtype(x.dtype)}};
  }

  Tensors expand(const Tensor& a, const Tensor& b) const {
    // `gels` takes the rank to be full.
    const double cutoff = driver == "gels" ? 0x1p-52 : rcond < 0 ? precision_of(a.dtype()) : rcond;
    const auto [inverse, values, dropped] = truncated_inverse(a, cutoff);
    const Tensor x = matmul(inverse, b);
    const auto none = [](DType dtype) { return zeros({{0}, real_dtype(dtype)}); };
    return {x, gives_residuals(a) ? residuals(a, x, b) : none(x.dtype()),
            driver == "gels" ? none(DType::Int32)
                             : sum(logical_not(dropped), {-1}, false, DType::Int32),
            gives_values() ? values : none(x.dtype())};
  }
};

}  // namespace

Tensors svd(const Tensor& x, bool full_matrices) { return call(Svd{full_matrices}, x); }

Tensor svdvals(const Tensor& x) { return call(Svdvals{}, x); }

Tensor matrix_rank(const Tensor& x, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  return call(MatrixRank{hermitian}, x, atol, if_defined(rtol));
}

Tensor pinv(const Tensor& x, const Tensor& rcond, bool hermitian) {
  (hermitian ? check_square : check_matrices)({Pinv::name}, x);
  if (!hermitian) return truncated_inverse(x, rcond).inverse;
  // As in `eigh`, the values are those of one triangle, and the gradient is Hermitian.
  const Tensor mean = (x + adjoint(x)) / 2;
  const Tensor nothing = where(isfinite(mean), mean - mean.detach(), 0);
  return truncated_inverse(hermitian_from_lower(x.detach()) + nothing, rcond).inverse;
}

Tensors lstsq(const Tensor& a, const Tensor& b, double rcond, const std::string& driver) {
  Tensors results = call(Lstsq{rcond, driver}, a, b);
  // A variable's axes cannot depend on whether the matrix turns out to be tall.
  if (driver != "gelsy" && shorter_side(a) == kUnknown) results[1] = residuals(a, results[0], b);
  return results;
}

}  // namespace umiak
