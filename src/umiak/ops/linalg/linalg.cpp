#include "umiak/ops/linalg/linalg.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

Tensor adjoint(const Tensor& x) { return conj(swapaxes(x, -1, -2)); }

void check_square(const Check& check, const Tensor& x) {
  check.type(is_inexact(x.dtype()), "is not defined for ", x.dtype());
  check.value(x.rank() >= 2 && agree(x.shape(x.rank() - 2), x.shape().back()),
              "needs square matrices, got shape ", x.shape());
}

struct Solve {
  static constexpr std::string_view name = "solve";
  static constexpr Keep keep = Keep::input(0) | Keep::outputs();

  static Spec infer(const Tensor& a, const Tensor& b) {
    const Check check{name};
    check_square(check, a);
    check_same_dtype(check, a, b);
    check.value(b.rank() >= 2 && agree(b.shape(b.rank() - 2), a.shape().back()), "shapes ",
                a.shape(), " and ", b.shape(), " do not fit");
    const Shape batch = broadcast_shapes(check, batch_of(a.shape()), batch_of(b.shape()));
    return {b.shape().splice(0, b.rank() - 2, batch), b.dtype()};
  }

  static void run(const Backend& on, const Array& a, const Array& b, const Array& out) {
    const Shape matrices = a.shape().splice(0, a.rank() - 2, batch_of(out.shape()));
    on.solve(a.broadcast_to(matrices), b.broadcast_to(out.shape()), out);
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

struct Orthonormalize {
  static constexpr std::string_view name = "orthonormalize";

  static Spec infer(const Tensor& x) {
    Check{name}.value(x.rank() == 2, "needs a matrix, got shape ", x.shape());
    return x.spec();
  }

  static void run(const Backend& on, const Array& x, const Array& out) {
    const int64_t rank = std::min(x.shape(0), x.shape(1));
    const Array u({{x.shape(0), rank}, x.dtype()}, x.place());
    const Array vt({{rank, x.shape(1)}, x.dtype()}, x.place());
    on.svd(x, &u, Array({{rank}, x.dtype()}, x.place()), &vt);
    on.matmul(u, vt, nullptr, out);
  }
};

}  // namespace

Tensor orthonormalize(const Tensor& matrix) {
  return cast(call(Orthonormalize{}, widen(Check{Orthonormalize::name}, matrix)), matrix.dtype());
}

Tensor solve(const Tensor& a, const Tensor& b) {
  if (b.rank() != 1) return call(Solve{}, a, b);
  return squeeze(call(Solve{}, a, unsqueeze(b, {-1})), {-1});
}

Tensor inverse(const Tensor& x) { return call(Inverse{}, x); }

}  // namespace umiak
