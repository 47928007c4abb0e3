#include "umiak/ops/linalg/matrix_functions.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/linalg/solve.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"

namespace umiak {
namespace {

struct MatrixPower {
  static constexpr std::string_view name = "matrix_power";
  int64_t n;
  UMIAK_FIELDS(n)

  static Spec infer(const Tensor& x) { return (check_square({name}, x), x.spec()); }

  Tensor expand(const Tensor& x) const {
    // The choice gives x a gradient of zeros.
    if (n == 0) return where(zeros_like(x, DType::Bool), x, identity_like(x));
    Tensor square = n < 0 ? inverse(x) : x;
    Tensor power;
    for (int64_t rest = n; rest != 0; rest /= 2) {
      if (rest != n) square = matmul(square, square);
      if (rest % 2 != 0) power = power.defined() ? matmul(power, square) : square;
    }
    return n == 1 ? clone(power) : power;
  }
};

struct MatrixExp {
  static constexpr std::string_view name = "matrix_exp";

  static Spec infer(const Tensor& x) { return (check_square({name}, x), x.spec()); }
  static Tensor expand(const Tensor& x) { return expanded_matrix_exp(x); }
};

/// How often an export squares, as it cannot look at the norm.
constexpr int64_t kExportedSquarings = 62;

/// Up to this norm, the approximant below is exact to double precision (Higham, 2005).
constexpr double kPadeReach = 5.37;

/// The Padé approximant of degree 13 to the exponential.
Tensor pade(const Tensor& x) {
  constexpr int kDegree = 13;
  const Tensor square = matmul(x, x);
  Tensor power = identity_like(x);
  std::array<Tensor, 2> sums;  // of the even terms, and of the odd ones over x
  double weight = 1;
  for (int k = 0; k <= kDegree; ++k) {
    if (k % 2 == 0 && k > 0) power = k == 2 ? square : matmul(power, square);
    Tensor& sum = sums[static_cast<size_t>(k % 2)];
    sum = k < 2 ? power * weight : sum + power * weight;
    weight *= (kDegree - k) / ((2.0 * kDegree - k) * (k + 1));
  }
  const Tensor odd = matmul(x, sums[1]);
  return solve(sums[0] - odd, sums[0] + odd);
}

}  // namespace

Tensor matrix_power(const Tensor& x, int64_t n) { return call(MatrixPower{n}, x); }
Tensor matrix_exp(const Tensor& x) { return x.rank() == 0 ? exp(x) : call(MatrixExp{}, x); }

// Each matrix is halved until it is within reach, and its exponential is squared as often.
Tensor expanded_matrix_exp(const Tensor& x) {
  const Tensor wide = cast(x, promote_types(x.dtype(), DType::Float64));
  const Tensor needed = ceil(log2(matrix_norm(wide.detach(), 1, {-2, -1}, true) / kPadeReach));
  const Tensor fits = less_equal(needed, x.is_symbol() ? kExportedSquarings : 1023);
  const Tensor halvings = where(fits, maximum(needed, 0), 0);
  const int64_t most =
      x.is_symbol() ? kExportedSquarings : vector_norm(halvings, INFINITY).item().integer();
  const Tensor identity = identity_like(wide);
  Tensor result = pade(where(fits, wide * pow(0.5, halvings), 0));
  for (int64_t i = 0; i < most; ++i)
    result = matmul(result, where(greater_than(halvings, i), result, identity));
  return cast(where(fits, result, NAN), x.dtype());
}

}  // namespace umiak
