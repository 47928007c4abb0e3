#include "umiak/ops/linalg/matrices.h"

#include "umiak/ops/creation/creation.h"
#include "umiak/ops/widen.h"

namespace umiak {

void check_matrices(const Check& check, const Tensor& x) {
  check.type(is_inexact(x.dtype()), "is not defined for ", x.dtype());
  check.value(x.rank() >= 2, "needs matrices, got shape ", x.shape());
}

void check_square(const Check& check, const Tensor& x) {
  check.type(is_inexact(x.dtype()), "is not defined for ", x.dtype());
  check.value(x.rank() >= 2 && agree(rows_of(x), columns_of(x)),
              "needs square matrices, got shape ", x.shape());
}

Spec solutions_for(const Check& check, const Tensor& a, const Tensor& b) {
  check_matrices(check, a);
  check_same_dtype(check, a, b);
  check.value(b.rank() >= 2 && agree(rows_of(b), rows_of(a)), "shapes ", a.shape(), " and ",
              b.shape(), " do not fit");
  const Shape batch = broadcast_shapes(check, batch_of(a.shape()), batch_of(b.shape()));
  return {Shape{columns_of(a), columns_of(b)}.splice(0, 0, batch), b.dtype()};
}

Tensor identity_like(const Tensor& x, std::optional<DType> dtype) {
  return triu(tril(ones_like(x, dtype)));
}

Tensor hermitian_from_lower(const Tensor& x) {
  const Tensor below = tril(x, -1);
  return below + adjoint(below) + real(triu(tril(x)));
}

Tensor reciprocal_or_zero(const Tensor& x) {
  const Tensor zero = equal(x, 0);
  return where(zero, 0, 1 / where(zero, 1, x));
}

Tensor gradient_of_leading_columns(const Tensor& basis, const Tensor& grad, int64_t count) {
  const int64_t others = columns_of(basis) - count;
  if (others == 0) return grad;
  const Tensor overlap =
      matmul(adjoint(narrow(grad, -1, count, others)), narrow(basis, -1, 0, count));
  return narrow(grad, -1, 0, count) - matmul(narrow(basis, -1, count, others), overlap);
}

}  // namespace umiak
