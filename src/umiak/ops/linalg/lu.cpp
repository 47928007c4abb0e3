#include "umiak/ops/linalg/lu.h"

#include <numeric>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matrices.h"
#include "umiak/ops/linalg/solve.h"

namespace umiak {
namespace {

void check_pivots(const Check& check, const Tensor& factors, const Tensor& pivots) {
  check.type(is_integer(pivots.dtype()), "pivots must be integers, got ", pivots.dtype());
  check.value(pivots.rank() > 0 && agree(pivots.shape().back(), shorter_side(factors)),
              "pivots of shape ", pivots.shape(), " do not fit factors of shape ", factors.shape());
}

/// The rows of `x` after the swaps that `pivots` lists, or with `undo` before them.
Tensor swap_rows(const Check& check, const Tensor& x, const Tensor& pivots, bool undo) {
  const Array swaps = on_host(pivots.array(), DType::Int64);
  const int64_t rows = rows_of(x);
  const int64_t count = swaps.shape().back();
  const Array order({swaps.shape().replace(swaps.rank() - 1, rows), DType::Int64}, Place{});
  for (int64_t matrix = 0; matrix * rows < order.size(); ++matrix) {
    int64_t* row = order.data<int64_t>() + matrix * rows;
    std::iota(row, row + rows, 0);
    for (int64_t step = 0; step < count; ++step) {
      const int64_t i = undo ? count - 1 - step : step;
      const int64_t pivot = swaps.data<int64_t>()[matrix * count + i];
      check.value(pivot >= 1 && pivot <= rows, "pivots must be from 1 to ", rows, ", got ", pivot);
      std::swap(row[i], row[pivot - 1]);
    }
  }
  const Tensor index = as_column(Tensor(order));
  const Shape shape = broadcast_shapes(check, x.shape(), index.shape());
  return take_along_axis(broadcast_view(x, shape), broadcast_view(index, shape), -2);
}

struct Lu {
  static constexpr std::string_view name = "lu";
  static constexpr Keep keep = Keep::outputs();

  static Specs infer(const Tensor& x) {
    check_matrices({name}, x);
    return {
        x.spec(), {batched(x, {shorter_side(x)}), DType::Int32}, {batched(x, {}), DType::Int32}};
  }

  static void run(const Backend& on, const Array& x, const Arrays& outs) {
    on.lu(x, outs[0], outs[1], outs[2]);
  }

  // A matrix is its leading square, and either what lies below that or what lies beside it.
  static Grads backward(const Tensor& grad, const Saved& saved) {
    const Tensor factors = saved.output(0);
    const int64_t k = shorter_side(factors);
    const auto square = [&](const Tensor& x) { return narrow(narrow(x, -1, 0, k), -2, 0, k); };
    const auto below = [&](const Tensor& x) {
      return narrow(narrow(x, -1, 0, k), -2, k, rows_of(x) - k);
    };
    const auto beside = [&](const Tensor& x) { return transposed(below(transposed(x))); };
    const Tensor both = adjoint(square(factors));
    const auto over_l = [&](const Tensor& x) {
      return triangular_solve(both, x, true, false, true);
    };
    const auto over_u = [&](const Tensor& x) {
      return transposed(triangular_solve(both, transposed(x), false, true));
    };
    const Tensor of_l = square(grad) + matmul(triu(both, 1), square(grad)) -
                        matmul(beside(grad), adjoint(beside(factors)));
    const Tensor of_u =
        matmul(square(grad), tril(both)) - matmul(adjoint(below(factors)), below(grad));
    const Tensor leading = over_u(over_l(tril(of_l, -1) + triu(of_u)));
    const Tensor whole = rows_of(factors) > k
                             ? concat(std::array{leading, over_u(below(grad))}, -2)
                             : concat(std::array{leading, over_l(beside(grad))}, -1);
    return {swap_rows({name}, whole, saved.output(1), true)};
  }
};

struct LuUnpack {
  static constexpr std::string_view name = "lu_unpack";
  bool unpack_ludata;
  bool unpack_pivots;
  UMIAK_FIELDS(unpack_ludata, unpack_pivots)

  Specs infer(const Tensor& x, const Tensor& pivots) const {
    const Check check{name};
    check_matrices(check, x);
    if (unpack_pivots) {
      check_pivots(check, x, pivots);
      check.value(agree(pivots.shape(), batched(x, {kUnknown})), "the batches of ", x.shape(),
                  " and ", pivots.shape(), " differ");
    }
    const auto spec = [&](bool wanted, const Shape& sizes) {
      return Spec{wanted ? batched(x, sizes) : Shape{0}, x.dtype()};
    };
    return {spec(unpack_pivots, {rows_of(x), rows_of(x)}),
            spec(unpack_ludata, {rows_of(x), shorter_side(x)}),
            spec(unpack_ludata, {shorter_side(x), columns_of(x)})};
  }

  Tensors expand(const Tensor& x, const Tensor& pivots) const {
    const int64_t m = rows_of(x);
    const int64_t k = shorter_side(x);
    const auto nothing = [&] { return zeros({{0}, x.dtype()}); };
    return {unpack_pivots ? swap_rows({name}, eye(m, m, x.dtype()), pivots, true) : nothing(),
            unpack_ludata ? tril(narrow(x, -1, 0, k), -1) + eye(m, k, x.dtype()) : nothing(),
            unpack_ludata ? triu(narrow(x, -2, 0, k)) : nothing()};
  }
};

struct LuSolve {
  static constexpr std::string_view name = "lu_solve";
  std::string trans;
  UMIAK_FIELDS(trans)

  Spec infer(const Tensor& b, const Tensor& factors, const Tensor& pivots) const {
    const Check check{name};
    check.value(trans == "N" || trans == "T" || trans == "C",
                "trans must be 'N', 'T' or 'C', got '", trans, "'");
    check_square(check, factors);
    check_pivots(check, factors, pivots);
    const Spec spec = solutions_for(check, factors, b);
    const Shape of_pivots = pivots.shape().splice(pivots.rank() - 1, pivots.rank(), {1, 1});
    return {broadcast_shapes(check, spec.shape, of_pivots), spec.dtype};
  }

  Tensor expand(const Tensor& b, const Tensor& factors, const Tensor& pivots) const {
    if (trans == "N") {
      const Tensor swapped = swap_rows({name}, b, pivots, false);
      return triangular_solve(factors, triangular_solve(factors, swapped, false, false, true),
                              true);
    }
    const Tensor both = trans == "C" ? conj(factors) : factors;
    const Tensor swapped =
        triangular_solve(both, triangular_solve(both, b, true, true), false, true, true);
    return swap_rows({name}, swapped, pivots, true);
  }
};

}  // namespace

Tensors lu(const Tensor& x, bool pivot) {
  Check{Lu::name}.value(pivot, "umiak has no decomposition without pivoting");
  return call(Lu{}, x);
}

Tensors lu_unpack(const Tensor& factors, const Tensor& pivots, bool unpack_ludata,
                  bool unpack_pivots) {
  return call(LuUnpack{unpack_ludata, unpack_pivots}, factors, pivots);
}

Tensor lu_solve(const Tensor& b, const Tensor& factors, const Tensor& pivots,
                const std::string& trans) {
  return call(LuSolve{trans}, b, factors, pivots);
}

Tensor unchecked_inverse(const Tensor& x) {
  const Tensors parts = lu(x);
  return lu_solve(eye(rows_of(x), rows_of(x), x.dtype()), parts[0], parts[1]);
}

}  // namespace umiak
