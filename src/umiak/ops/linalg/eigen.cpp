#include "umiak/ops/linalg/eigen.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/linalg/lu.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/diagonal.h"

namespace umiak {
namespace {

Tensor inverse_gaps(const Tensor& values) {
  return reciprocal_or_zero(as_row(values) - as_column(values));
}

struct Eigh {
  static constexpr std::string_view name = "eigh";
  static constexpr Keep keep = Keep::outputs();
  std::string UPLO;
  UMIAK_FIELDS(UPLO)

  Specs infer(const Tensor& x, const Check& check = {name}) const {
    check_square(check, x);
    check.value(UPLO == "L" || UPLO == "U", "UPLO must be 'L' or 'U', got '", UPLO, "'");
    return {{batched(x, {columns_of(x)}), real_dtype(x.dtype())}, x.spec()};
  }

  Array lower(const Array& x) const { return UPLO == "L" ? x : adjoint(Tensor(x)).array(); }

  void run(const Backend& on, const Array& x, const Arrays& outs) const {
    on.eigh(lower(x), outs[0], &outs[1]);
  }

  static Grads backward(const Grads& grads, const Saved& saved) {
    const Tensor v = saved.output(1);
    const Tensor turn = matmul(adjoint(v), grads[1]);
    const Tensor middle =
        (turn - adjoint(turn)) * inverse_gaps(saved.output(0)) / 2 + diag_embed(grads[0]);
    return {matmul(matmul(v, middle), adjoint(v))};
  }
};

struct Eigvalsh {
  static constexpr std::string_view name = "eigvalsh";
  std::string uplo;
  UMIAK_FIELDS(uplo)

  Spec infer(const Tensor& x) const { return Eigh{uplo}.infer(x, {name})[0]; }

  Tensor expand(const Tensor& x) const {
    if (!needs_only_values(x)) return eigh(x, uplo)[0];
    Tensor values(infer(x), x.place());
    backend_for(x.place()).eigh(Eigh{uplo}.lower(x.array()), values.array(), nullptr);
    return values;
  }
};

struct Eig {
  static constexpr std::string_view name = "eig";
  static constexpr Keep keep = Keep::outputs();

  static Specs infer(const Tensor& x, const Check& check = {name}) {
    check_square(check, x);
    const DType dtype = complex_dtype(x.dtype());
    return {{batched(x, {columns_of(x)}), dtype}, {x.shape(), dtype}};
  }

  static void run(const Backend& on, const Array& x, const Arrays& outs) {
    on.eig(x, outs[0], &outs[1]);
  }

  static Grads backward(const Grads& grads, const Saved& saved) {
    const Tensor v = saved.output(1);
    const Tensor vh = adjoint(v);
    // No change of x stretches a vector.
    const Tensor stretch = real(diagonal(matmul(vh, grads[1]), 0, -2, -1));
    const Tensor turn = matmul(vh, grads[1] - v * as_row(stretch));
    const Tensor middle = turn * conj(inverse_gaps(saved.output(0))) + diag_embed(grads[0]);
    const Tensor grad = matmul(unchecked_inverse(vh), matmul(middle, vh));
    return {is_complex(saved.spec(0).dtype) ? grad : real(grad)};
  }
};

struct Eigvals {
  static constexpr std::string_view name = "eigvals";

  static Spec infer(const Tensor& x) { return Eig::infer(x, {name})[0]; }

  static Tensor expand(const Tensor& x) {
    if (!needs_only_values(x)) return eig(x)[0];
    Tensor values(infer(x), x.place());
    backend_for(x.place()).eig(x.array(), values.array(), nullptr);
    return values;
  }
};

}  // namespace

Tensors eigh(const Tensor& x, const std::string& triangle) { return call(Eigh{triangle}, x); }
Tensor eigvalsh(const Tensor& x, const std::string& triangle) {
  return call(Eigvalsh{triangle}, x);
}
Tensors eig(const Tensor& x) { return call(Eig{}, x); }
Tensor eigvals(const Tensor& x) { return call(Eigvals{}, x); }

}  // namespace umiak
