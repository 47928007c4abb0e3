#include "umiak/ops/linalg/solve.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/matrices.h"

namespace umiak {
namespace {

Spec solutions_for_square(const Check& check, const Tensor& a, const Tensor& b) {
  check_square(check, a);
  return solutions_for(check, a, b);
}

/// `a` with the batch axes of `out`.
Array one_for_each(const Array& a, const Array& out) {
  return a.broadcast_to(a.shape().splice(0, a.rank() - 2, batch_of(out.shape())));
}

struct Solve {
  static constexpr std::string_view name = "solve";
  static constexpr Keep keep = Keep::input(0) | Keep::outputs();

  static Spec infer(const Tensor& a, const Tensor& b) { return solutions_for_square({name}, a, b); }

  static void run(const Backend& on, const Array& a, const Array& b, const Array& out) {
    on.solve(one_for_each(a, out), one_for_each(b, out), out);
  }

  static Grads backward(const Tensor& grad, const Saved& saved) {
    const Tensor of_b = solve(adjoint(saved.input(0)), grad);
    return {saved.wants(0) ? -matmul(of_b, adjoint(saved.output())) : Tensor(), of_b};
  }
};

struct Inverse {
  static constexpr std::string_view name = "inverse";

  static Spec infer(const Tensor& x) { return (check_square(Check{name}, x), x.spec()); }
  static Tensor expand(const Tensor& x) {
    return solve(x, eye(x.shape().back(), x.shape().back(), x.dtype()));
  }
};

struct TriangularSolve {
  static constexpr std::string_view name = "triangular_solve";
  static constexpr Keep keep = Keep::input(0) | Keep::outputs();
  bool upper;
  bool transpose;
  bool unitriangular;
  UMIAK_FIELDS(upper, transpose, unitriangular)

  static Spec infer(const Tensor& a, const Tensor& b) { return solutions_for_square({name}, a, b); }

  void run(const Backend& on, const Array& a, const Array& b, const Array& out) const {
    on.triangular_solve(one_for_each(transpose ? a.transposed() : a, out), one_for_each(b, out),
                        upper != transpose, unitriangular, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor of_b =
        triangular_solve(conj(saved.input(0)), grad, upper, !transpose, unitriangular);
    if (!saved.wants(0)) return {{}, of_b};
    const Tensor whole = -matmul(of_b, adjoint(saved.output()));
    const Tensor of_a = transpose ? transposed(whole) : whole;
    const int64_t gap = unitriangular ? 1 : 0;
    return {upper ? triu(of_a, gap) : tril(of_a, -gap), of_b};
  }
};

struct Cholesky {
  static constexpr std::string_view name = "cholesky";
  static constexpr Keep keep = Keep::outputs();
  bool upper;
  UMIAK_FIELDS(upper)

  static Spec infer(const Tensor& x) { return (check_square(Check{name}, x), x.spec()); }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.cholesky(upper ? x.transposed() : x, upper ? out.transposed() : out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor u = upper ? saved.output() : adjoint(saved.output());
    const Tensor middle = hermitian_from_lower(matmul(u, tril(upper ? adjoint(grad) : grad))) / 2;
    return {triangular_solve(u, adjoint(triangular_solve(u, middle, true)), true)};
  }
};

struct CholeskySolve {
  static constexpr std::string_view name = "cholesky_solve";
  bool upper;
  UMIAK_FIELDS(upper)

  static Spec infer(const Tensor& b, const Tensor& factor) {
    return solutions_for_square({name}, factor, b);
  }

  Tensor expand(const Tensor& b, const Tensor& factor) const {
    const Tensor lower = upper ? adjoint(factor) : factor;
    return triangular_solve(adjoint(lower), triangular_solve(lower, b, false), true);
  }
};

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) {
  if (b.rank() != 1) return call(Solve{}, a, b);
  return squeeze(call(Solve{}, a, as_column(b)), {-1});
}

Tensor solve_vectors_or_matrices(const Tensor& a, const Tensor& b) {
  const bool has_vectors = a.rank() > 2 && agree(b.shape(), a.shape().erase(a.rank() - 1));
  return has_vectors ? squeeze(solve(a, unsqueeze(b, {-1})), {-1}) : solve(a, b);
}

Tensor inverse(const Tensor& x) { return call(Inverse{}, x); }

Tensor triangular_solve(const Tensor& a, const Tensor& b, bool upper, bool transpose,
                        bool unitriangular) {
  return call(TriangularSolve{upper, transpose, unitriangular}, a, b);
}

Tensor cholesky(const Tensor& x, bool upper) { return call(Cholesky{upper}, x); }

Tensor cholesky_solve(const Tensor& b, const Tensor& factor, bool upper) {
  return call(CholeskySolve{upper}, b, factor);
}

}  // namespace umiak
