#include "umiak/ops/linalg/qr.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/solve.h"

namespace umiak {
namespace {

/// The gradient of a matrix that has these reduced factors.
Tensor gradient_of_product(const Tensor& q, const Tensor& r, const Tensor& of_q,
                           const Tensor& of_r) {
  // The leading square of r, and the columns beside it.
  const int64_t k = rows_of(r);
  const auto square = [&](const Tensor& x) { return narrow(x, -1, 0, k); };
  const auto beside = [&](const Tensor& x) { return narrow(x, -1, k, columns_of(x) - k); };
  const Tensor of_basis = of_q + matmul(q, matmul(beside(r), adjoint(beside(of_r))));
  const Tensor middle = matmul(square(r), adjoint(square(of_r))) - matmul(adjoint(of_basis), q);
  const Tensor scaled = of_basis + matmul(q, hermitian_from_lower(middle));
  return concat(std::array{adjoint(triangular_solve(square(r), adjoint(scaled), true)),
                           matmul(q, beside(of_r))},
                -1);
}

struct Qr {
  static constexpr std::string_view name = "qr";
  std::string mode;
  UMIAK_FIELDS(mode)

  Specs infer(const Tensor& x) const {
    const Check check{name};
    check_matrices(check, x);
    check.value(mode == "reduced" || mode == "complete" || mode == "r",
                "mode must be 'reduced', 'complete' or 'r', got '", mode, "'");
    const int64_t inner = mode == "complete" ? rows_of(x) : shorter_side(x);
    return {{mode == "r" ? Shape{0} : batched(x, {rows_of(x), inner}), x.dtype()},
            {batched(x, {inner, columns_of(x)}), x.dtype()}};
  }

  void run(const Backend& on, const Array& x, const Arrays& outs) const {
    const Tensor factors({x.shape(), compute_dtype(x.dtype())}, x.place());
    const Array scales({batched(factors, {shorter_side(factors)}), factors.dtype()}, x.place());
    on.qr(x, factors.array(), scales);
    if (mode != "r") on.householder_product(factors.array(), scales, outs[0]);
    on.copy(triu(narrow(factors, -2, 0, outs[1].shape(x.rank() - 2))).array(), outs[1]);
  }

  Keep keep_for(const Saved& /*saved*/) const {
    return mode == "r" ? Keep::inputs() : Keep::outputs();
  }

  Grads backward(const Grads& grads, const Saved& saved) const {
    if (mode == "r") {
      const Tensors parts = qr(saved.input(0));
      return {gradient_of_product(parts[0], parts[1], zeros_like(parts[0]), grads[1])};
    }
    const Tensor q = saved.output(0);
    const int64_t k = shorter_side(grads[1]);
    return {gradient_of_product(narrow(q, -1, 0, k), narrow(saved.output(1), -2, 0, k),
                                gradient_of_leading_columns(q, grads[0], k),
                                narrow(grads[1], -2, 0, k))};
  }
};

}  // namespace

Tensors qr(const Tensor& x, const std::string& mode) { return call(Qr{mode}, x); }

}  // namespace umiak
