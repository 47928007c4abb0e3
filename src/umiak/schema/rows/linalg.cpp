#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/determinant.h"
#include "umiak/ops/linalg/eigen.h"
#include "umiak/ops/linalg/lu.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/linalg/matrix_functions.h"
#include "umiak/ops/linalg/products.h"
#include "umiak/ops/linalg/qr.h"
#include "umiak/ops/linalg/solve.h"
#include "umiak/ops/linalg/svd.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

template <auto function>
auto of_x(Op op) {
  return function(op.dense("X"));
}

Tensor number(double value) { return full({{}, DType::Float64}, value); }

/// The rank for an absolute tolerance, unless the op is to use the default one.
Tensor rank_above(Op op, const Tensor& tolerance) {
  const bool by_default = op.flag("use_default_tol");
  return matrix_rank(op.dense("X"), by_default ? number(0) : tolerance,
                     by_default ? Tensor() : number(0), op.flag("hermitian"));
}

}  // namespace

Rows linalg_rows() {
  return {
      {"bmm dot solve", "(Tensor x, Tensor y) -> out"},
      {"addmm",
       "(Tensor input, Tensor x, Tensor y, float beta, float alpha) -> out",
       {.renames = {{"alpha", "Alpha"}, {"beta", "Beta"}}}},
      {"einsum",
       "(Tensor[] x, str equation) -> out, inner_cache[], xshape[]",
       {.renames = {{"inner_cache", ""}, {"xshape", ""}}},
       {Precision::Low}},
      {"inverse", "(Tensor x) -> out"},
      {"linear_v2",
       "(Tensor input, Tensor weight, Tensor bias, bool transpose_weight) -> out",
       {.renames = {{"weight", "W"}}},
       {Precision::Widest, "linear"}},
      {"matmul",
       "(Tensor x, Tensor y, bool transpose_x, bool transpose_y) -> out",
       {.type = "matmul_v2", .renames = {{"transpose_x", "trans_x"}, {"transpose_y", "trans_y"}}},
       {Precision::Low, "matmul mm linear __matmul__ __rmatmul__"}},
      {"mv", "(Tensor x, Tensor vec) -> out"},
      {"baddbmm",
       "(Tensor input, Tensor x, Tensor y, float beta=1, float alpha=1) -> out",
       {.body =
            [](Op op) {
              return baddbmm(op.dense("Input"), op.dense("X"), op.dense("Y"), op.real("beta"),
                             op.real("alpha"));
            }}},
      {"cross",
       "(Tensor x, Tensor y, int axis=9) -> out",
       {.body = [](Op op) { return cross(op.dense("X"), op.dense("Y"), op.integer("axis")); }}},
      {"kron",
       "(Tensor x, Tensor y) -> out",
       {.body = [](Op op) { return kron(op.dense("X"), op.dense("Y")); }}},
      {"matrix_power",
       "(Tensor x, int n) -> out",
       {.body = [](Op op) { return matrix_power(op.dense("X"), op.integer("n")); }}},
      {"multi_dot",
       "(Tensor[] x) -> out",
       {.body = [](Op op) { return multi_dot(op.inputs("X")); }}},
      {"cholesky",
       "(Tensor x, bool upper=false) -> out",
       {.body = [](Op op) { return cholesky(op.dense("X"), op.flag("upper")); }}},
      {"cholesky_solve",
       "(Tensor x, Tensor y, bool upper=false) -> out",
       {.body =
            [](Op op) { return cholesky_solve(op.dense("X"), op.dense("Y"), op.flag("upper")); }}},
      {"triangular_solve",
       "(Tensor x, Tensor y, bool upper=true, bool transpose=false, bool unitriangular=false) -> "
       "out",
       {.body =
            [](Op op) {
              return triangular_solve(op.dense("X"), op.dense("Y"), op.flag("upper"),
                                      op.flag("transpose"), op.flag("unitriangular"));
            }}},
      {"lu",
       "(Tensor x, bool pivot=true) -> out, pivots, infos",
       {.body = [](Op op) { return lu(op.dense("X"), op.flag("pivot")); }}},
      {"lu_solve",
       "(Tensor b, Tensor lu, Tensor pivots, str trans) -> out",
       {.body =
            [](Op op) {
              return lu_solve(op.dense("B"), op.dense("Lu"), op.dense("Pivots"),
                              op.text("trans", "N"));
            }}},
      {"lu_unpack",
       "(Tensor x, Tensor pivots, bool unpack_ludata=true, bool unpack_pivots=true) -> pmat, l, u",
       {.body =
            [](Op op) {
              return lu_unpack(op.dense("X"), op.dense("Pivots"), op.flag("unpack_ludata"),
                               op.flag("unpack_pivots"));
            }}},
      {"det",
       "(Tensor input) -> out",
       {.type = "determinant", .body = [](Op op) { return det(op.dense("Input")); }}},
      {"slogdet",
       "(Tensor input) -> out",
       {.type = "slogdeterminant", .body = [](Op op) { return slogdet(op.dense("Input")); }}},
      {"slogdet_v2", "(Tensor x) -> sign, logdet", {.body = of_x<sign_and_logdet>}},
      {"qr",
       "(Tensor x, str mode=reduced) -> q, r",
       {.body = [](Op op) { return qr(op.dense("X"), op.text("mode", "reduced")); }}},
      {"eig", "(Tensor x) -> eigenvalues, eigenvectors", {.body = of_x<eig>}},
      {"eigvals", "(Tensor x) -> out", {.body = of_x<eigvals>}},
      {"eigh",
       "(Tensor x, str UPLO=L) -> eigenvalues, eigenvectors",
       {.body = [](Op op) { return eigh(op.dense("X"), op.text("UPLO", "L")); }}},
      {"eigvalsh",
       "(Tensor x, str uplo=L, bool is_test=false) -> eigenvalues, eigenvectors",
       {.body = [](Op op) { return eigh(op.dense("X"), op.text("uplo", "L")); }}},
      {"svd",
       "(Tensor x, bool full_matrices=false) -> u, s, v_h",
       {.body = [](Op op) { return svd(op.dense("X"), op.flag("full_matrices")); }}},
      {"svdvals", "(Tensor x) -> s", {.body = of_x<svdvals>}},
      {"lstsq",
       "(Tensor x, Tensor y, Scalar rcond=0, str driver=gels) -> solution, residuals, rank, "
       "singular_values",
       {.body =
            [](Op op) {
              const double rcond = op.is_rehearsal() ? 0 : op.real("rcond");
              return lstsq(op.dense("X"), op.dense("Y"), rcond, op.text("driver", "gels"));
            }}},
      {"matrix_rank",
       "(Tensor x, float tol, bool use_default_tol=true, bool hermitian=false) -> out",
       {.body = [](Op op) { return rank_above(op, number(op.real("tol"))); }}},
      {"matrix_rank_tol",
       "(Tensor x, Tensor atol_tensor, bool use_default_tol=true, bool hermitian=false) -> out",
       {.body = [](Op op) { return rank_above(op, op.dense("AtolTensor")); }}},
      {"matrix_rank_atol_rtol",
       "(Tensor x, Tensor atol, Tensor? rtol, bool hermitian=false) -> out",
       {.body =
            [](Op op) {
              return matrix_rank(op.dense("X"), op.dense("Atol"), op.optional("Rtol"),
                                 op.flag("hermitian"));
            }}},
      {"clip_by_norm", "(Tensor x, float max_norm) -> out"},
      {"dist", "(Tensor x, Tensor y, float p) -> out", {}, {Precision::Full}},
      {"p_norm",
       "(Tensor x, float porder, int axis, float epsilon, bool keepdim, bool asvector) -> out",
       {},
       {Precision::Full, "norm vector_norm matrix_norm normalize"}},
      {"frobenius_norm",
       "(Tensor x, IntArray axis, bool keep_dim, bool reduce_all) -> out",
       {.renames = {{"axis", "dim"}}}},
      {"diagonal trace", "(Tensor x, int offset, int axis1, int axis2) -> out"},
  };
}

}  // namespace umiak::schema
