#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/determinant.h"
#include "umiak/ops/linalg/eigen.h"
#include "umiak/ops/linalg/lu.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/matrix_functions.h"
#include "umiak/ops/linalg/qr.h"
#include "umiak/ops/linalg/solve.h"
#include "umiak/ops/linalg/svd.h"
#include "umiak/ops/reduction/reduction.h"

namespace umiak::python {
namespace {

constexpr int kMethod = kLinalg | kTensor;

using Tolerance = std::optional<Operand>;

/// In the precision of the singular values of `x`.
Tensor tolerance_for(const Check& check, const Tensor& x, const Operand& given) {
  check_matrices(check, x);
  const DType dtype = compute_dtype(real_dtype(x.dtype()));
  return cast(tensor_for(given, dtype), dtype);
}

Tensor rank_of(const Tensor& x, const Tolerance& tol, bool hermitian, const Tolerance& atol,
               const Tolerance& rtol) {
  const Check check{"matrix_rank"};
  check.value(!tol || !(atol || rtol), "takes either tol, or atol and rtol");
  const Tensor absolute = tolerance_for(check, x, tol.value_or(atol.value_or(0)));
  return matrix_rank(x, absolute,
                     tol || rtol ? tolerance_for(check, x, rtol.value_or(0)) : Tensor(), hermitian);
}

Tuple least_squares(const Tensor& a, const Tensor& b, std::optional<double> rcond,
                    const std::optional<std::string>& driver) {
  check_matrices({"lstsq"}, a);
  const double noise = real_dtype(a.dtype()) == DType::Float64 ? 1e-15 : 1e-7;
  const auto side = static_cast<double>(std::max({rows_of(a), columns_of(a), int64_t{1}}));
  Tensors results = lstsq(a, b, rcond.value_or(noise * side), driver.value_or("gelsy"));
  // LAPACK has no residuals if the rank falls short. A program's result cannot change its axes.
  const Tensor& rank = results[2];
  if (!rank.is_symbol() && results[1].size() > 0 &&
      any(less_than(rank, columns_of(a))).item().integer() != 0) {
    results[1] = zeros({{0}, results[1].dtype()});
  }
  return {results};
}

const Family kSystems([](Api& api) {
  api.method("inverse(x, name=None)", "Returns the inverse of each matrix.", inverse);
  api.linalg("inv(x, name=None)", "Returns the inverse of each matrix.", inverse);
  api.add(kMethod, "solve(x, y, left=True, name=None)",
          "Returns the `z` with `x @ z == y`, or without `left` with `z @ x == y`.",
          [](const Tensor& x, const Tensor& y, bool left) {
            return left ? solve_vectors_or_matrices(x, y)
                        : transposed(solve(transposed(x), transposed(y)));
          });
  api.linalg(
      "triangular_solve(x, y, upper=True, transpose=False, unitriangular=False, name=None)",
      "Returns the `z` with `t @ z == y`, where `t` is one triangle of `x`, or that transposed. "
      "If it is `unitriangular`, its diagonal counts as ones.",
      triangular_solve);
  api.add(kMethod, "cholesky_solve(x, y, upper=False, name=None)",
          "Returns the `z` with `a @ z == x`, where `y` is the Cholesky factor of `a`.",
          cholesky_solve);
  api.linalg("lu_solve(b, lu, pivots, trans='N', name=None)",
             "Returns the `x` with `a @ x == b`, given what `lu(a)` returns. With 'T' or 'C', it "
             "solves for the transpose or the adjoint of `a`.",
             lu_solve);
  api.add(
      kMethod, "lstsq(x, y, rcond=None, driver=None, name=None)",
      "Returns the shortest `z` that brings `x @ z` nearest to `y`, its squared residuals, and the "
      "rank and singular values of `x`. Those that LAPACK's `driver` does not give are empty.",
      least_squares);
  api.add(kMethod, "pinv(x, rcond=1e-15, hermitian=False, name=None)",
          "Returns the pseudo-inverse, from the singular values above `rcond` times the largest.",
          [](const Tensor& x, const Operand& rcond, bool hermitian) {
            return pinv(x, tolerance_for({"pinv"}, x, rcond), hermitian);
          });
});

const Family kDecompositions([](Api& api) {
  api.add(
      kOps | kMethod, "cholesky(x, upper=False, name=None)",
      "Returns the lower triangular `l` with `l @ l.conj().mT == x`, or with `upper` its adjoint. "
      "It reads only that triangle of `x`, which must be positive definite.",
      cholesky);
  api.add(
      kMethod, "lu(x, pivot=True, get_infos=False, name=None)",
      "Returns U with L below its diagonal, and the row, from 1, that each row was swapped with. "
      "`get_infos` adds each matrix's first zero pivot, or 0.",
      [](const Tensor& x, bool pivot, bool get_infos) {
        Tensors parts = lu(x, pivot);
        parts.resize(get_infos ? 3 : 2);
        return Tuple{parts};
      });
  api.add(kMethod, "lu_unpack(x, y, unpack_ludata=True, unpack_pivots=True, name=None)",
          "Returns P, L and U from the results of `lu`. Those that are not asked for are empty.",
          [](const Tensor& x, const Tensor& pivots, bool factors, bool permutation) {
            return Tuple{lu_unpack(x, pivots, factors, permutation)};
          });
  api.add(
      kMethod, "qr(x, mode='reduced', name=None)",
      "Returns the Q with orthonormal columns and the upper triangular R whose product is `x`. Q "
      "is square in mode 'complete', and mode 'r' returns R alone.",
      [](const Tensor& x, const std::string& mode) -> std::variant<Tensor, Tuple> {
        const Tensors parts = qr(x, mode);
        if (mode == "r") return parts[1];
        return Tuple{parts};
      });
  api.linalg("svd(x, full_matrices=False, name=None)",
             "Returns the `u`, falling `s` and `vh` with `u @ diag(s) @ vh == x`. With "
             "`full_matrices`, `u` and `vh` are square.",
             [](const Tensor& x, bool full) { return Tuple{svd(x, full)}; });
  api.linalg("svdvals(x, name=None)", "Returns the singular values, largest first.", svdvals);
  api.linalg("eigh(x, UPLO='L', name=None)",
             "Returns the rising eigenvalues, and the eigenvectors as columns, of the Hermitian "
             "matrices that have the lower or upper triangles of `x`.",
             [](const Tensor& x, const std::string& triangle) { return Tuple{eigh(x, triangle)}; });
  api.add(kOps | kMethod, "eigvalsh(x, UPLO='L', name=None)", "Returns the eigenvalues of `eigh`.",
          [](const Tensor& x, const std::string& triangle) {
            return eigvalsh(x, upper_case(triangle));
          });
  api.add(kMethod, "eig(x, name=None)",
          "Returns the complex eigenvalues, and the right eigenvectors as columns of length 1.",
          [](const Tensor& x) { return Tuple{eig(x)}; });
  api.add(kMethod, "eigvals(x, name=None)", "Returns the eigenvalues of `eig`.", eigvals);
});

const Family kMatrixFunctions([](Api& api) {
  api.linalg("det(x, name=None)", "Returns the determinant of each matrix.", det);
  api.add(kMethod, "slogdet(x, name=None)",
          "Returns each determinant's sign and the logarithm of its size, on a new first axis.",
          slogdet);
  api.internal("sign_and_logdet(x)",
               "Returns the two parts of `slogdet`, of which the second is real.",
               [](const Tensor& x) { return Tuple{sign_and_logdet(x)}; });
  api.linalg(
      "matrix_rank(x, tol=None, hermitian=False, atol=None, rtol=None, name=None)",
      "Returns the number of singular values above `tol`, or above both `atol` and `rtol` "
      "times the largest. By default, `rtol` is the dtype's precision times the longer side.",
      rank_of);
  api.add(kMethod, "matrix_power(x, n, name=None)", "Returns each matrix to an integer power.",
          matrix_power);
  api.linalg("matrix_exp(x, name=None)", "Returns the exponential of each matrix.",
             [](const Data& x) { return matrix_exp(x); });
});

}  // namespace
}  // namespace umiak::python
