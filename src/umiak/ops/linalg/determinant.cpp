#include "umiak/ops/linalg/determinant.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/lu.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/svd.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/diagonal.h"

namespace umiak {
namespace {

/// Numbers in double precision whose product is the determinant: the pivots, negated for each swap.
Tensor signed_pivots(const Array& x) {
  const Tensors parts = lu(cast(Tensor(x), promote_types(x.dtype(), DType::Float64)));
  const Tensor pivots = diagonal(parts[0], 0, -2, -1);
  const Tensor unswapped = arange(1, x.shape().back() + 1, 1, DType::Int32);
  return where(equal(parts[1], unswapped), pivots, -pivots);
}

Tensor sign_of_product(const Tensor& factors) { return prod(sign(factors), {-1}); }
Tensor log_of_product(const Tensor& factors) { return sum(log(abs(factors)), {-1}); }

Tensor is_ordinary(const Tensor& x) { return logical_and(isfinite(x), not_equal(x, 0)); }

Tensor for_each_element(const Tensor& of_matrices) { return unsqueeze(of_matrices, {-1, -1}); }

/// These come from the singular values, without a division. A singular matrix's decomposition has
/// no derivative, so the first-order term is written out.
Tensor conjugate_cofactors(const Tensor& x) {
  const Tensors parts = svd(x.detach());
  const Tensor& u = parts[0];
  const Tensor& vh = parts[2];
  const Tensor same = eye(rows_of(x), rows_of(x), DType::Bool);
  const Tensor but_one = where(same, 1, as_row(parts[1]));
  Tensor middle = diag_embed(prod(but_one, {-1}));
  if (grad_enabled()) {
    const Tensor but_two = where(same, 0, prod(where(same, 1, as_row(but_one)), {-1}));
    const Tensor change = matmul(vh, matmul(adjoint(x - x.detach()), u));
    middle = middle - but_two * change +
             diag_embed(sum(but_two * as_row(diagonal(change, 0, -2, -1)), {-1}));
  }
  const Tensor turn = conj(sign_and_logdet(u)[0] * sign_and_logdet(vh)[0]);
  return for_each_element(turn) * matmul(u, matmul(cast(middle, x.dtype()), vh));
}

struct Det {
  static constexpr std::string_view name = "det";
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();

  static Spec infer(const Tensor& x) {
    check_square({name}, x);
    return {batched(x, {}), x.dtype()};
  }

  // A partial product may leave the range although the whole lies within it.
  static void run(const Backend& on, const Array& x, const Array& out) {
    const Tensor pivots = signed_pivots(x);
    const Tensor product = prod(pivots, {-1});
    const Tensor by_logarithms = sign_of_product(pivots) * exp(log_of_product(pivots));
    on.copy(where(is_ordinary(product), product, by_logarithms).array(), out);
  }

  static Grads backward(const Tensor& grad, const Saved& saved) {
    const Tensor x = saved.input(0);
    if (all(is_ordinary(saved.output())).item().integer() != 0) {
      return {for_each_element(grad * conj(saved.output())) * adjoint(unchecked_inverse(x))};
    }
    return {for_each_element(grad) * conjugate_cofactors(x)};
  }
};

struct SignAndLogdet {
  static constexpr std::string_view name = "slogdet_v2";
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();

  static Specs infer(const Tensor& x) {
    check_square({"slogdet"}, x);
    return {{batched(x, {}), x.dtype()}, {batched(x, {}), real_dtype(x.dtype())}};
  }

  static void run(const Backend& on, const Array& x, const Arrays& outs) {
    const Tensor pivots = signed_pivots(x);
    on.copy(sign_of_product(pivots).array(), outs[0]);
    on.copy(log_of_product(pivots).array(), outs[1]);
  }

  static Grads backward(const Grads& grads, const Saved& saved) {
    const Tensor along = grads[0] * conj(saved.output(0));
    const Tensor of_logarithm = grads[1] + (along - real(along));
    return {for_each_element(of_logarithm) * adjoint(unchecked_inverse(saved.input(0)))};
  }
};

struct Slogdet {
  static constexpr std::string_view name = "slogdet";

  static Spec infer(const Tensor& x) {
    return {SignAndLogdet::infer(x)[0].shape.insert(0, 2), x.dtype()};
  }

  static Tensor expand(const Tensor& x) {
    const Tensors parts = sign_and_logdet(x);
    return stack(std::array{parts[0], cast(parts[1], x.dtype())}, 0);
  }
};

}  // namespace

Tensor det(const Tensor& x) { return call(Det{}, x); }
Tensors sign_and_logdet(const Tensor& x) { return call(SignAndLogdet{}, x); }
Tensor slogdet(const Tensor& x) { return call(Slogdet{}, x); }

}  // namespace umiak
