#include "umiak/ops/shape/diagonal.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// `dims` without the entries of two axes, and with another at the end.
Dims merged(const Dims& dims, int axis1, int axis2, int64_t last) {
  Dims result = dims.erase(std::max(axis1, axis2)).erase(std::min(axis1, axis2));
  result.push_back(last);
  return result;
}

std::pair<int, int> plane_of(std::string_view op, int rank, int64_t axis1, int64_t axis2) {
  const Check check{op};
  check.value(rank >= 2, "needs at least two axes");
  const Dims axes = distinct_axes(check, {axis1, axis2}, rank);
  return {static_cast<int>(axes[0]), static_cast<int>(axes[1])};
}

struct Diagonal {
  static constexpr std::string_view name = "diagonal";
  int64_t offset;
  int axis1;
  int axis2;
  UMIAK_FIELDS(offset, axis1, axis2)

  Spec infer(const Tensor& x) const {
    const int64_t length = diagonal_length(x.shape(axis1), x.shape(axis2), offset);
    return {merged(x.shape(), axis1, axis2, length), x.dtype()};
  }

  Array view(const Backend& /*on*/, const Array& x) const {
    return diagonal_of(x, offset, axis1, axis2);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {with_diagonal(zeros(saved.spec(0)), grad, offset, axis1, axis2)};
  }
};

struct WithDiagonal {
  static constexpr std::string_view name = "fill_diagonal_tensor";
  int64_t offset;
  int dim1;
  int dim2;
  UMIAK_FIELDS(offset, dim1, dim2)

  static Spec infer(const Tensor& x, const Tensor& /*values*/) { return x.spec(); }

  void update(const Backend& on, const Array& x, const Array& values) const {
    on.copy(values, diagonal_of(x, offset, dim1, dim2));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {saved.wants(0) ? call(*this, grad, zeros(saved.spec(1))) : Tensor(),
            clone(diagonal(grad, offset, dim1, dim2))};
  }
};

struct DiagEmbed {
  static constexpr std::string_view name = "diag_embed";
  int64_t offset;
  int dim1;
  int dim2;
  UMIAK_FIELDS(offset, dim1, dim2)

  Spec infer(const Tensor& x) const {
    Check{name}.value(offset > INT32_MIN && offset <= INT32_MAX, "offset ", offset,
                      " is too large");
    const int64_t length = x.shape().back();
    const int64_t side = length == kUnknown ? kUnknown : length + std::abs(offset);
    const Shape batch = x.shape().erase(x.rank() - 1);
    return {batch.insert(std::min(dim1, dim2), side).insert(std::max(dim1, dim2), side), x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.fill(0, out);
    on.copy(x, diagonal_of(out, offset, dim1, dim2));
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    return {clone(diagonal(grad, offset, dim1, dim2))};
  }
};

/// Each element's position on an axis, whose size may be unknown.
Tensor positions_on(const Tensor& x, int axis) {
  return cumsum(ones_like(x, DType::Int64), axis) - 1;
}

}  // namespace

int64_t diagonal_length(int64_t rows, int64_t columns, int64_t offset) {
  if (rows == kUnknown || columns == kUnknown) return kUnknown;
  return std::max<int64_t>(
      std::min(rows + std::min<int64_t>(offset, 0), columns - std::max<int64_t>(offset, 0)), 0);
}

Array diagonal_of(const Array& x, int64_t offset, int axis1, int axis2) {
  const int64_t length = diagonal_length(x.shape(axis1), x.shape(axis2), offset);
  const bool is_empty = length == 0 || x.size() == 0;
  return x.strided(merged(x.shape(), axis1, axis2, length),
                   merged(x.strides(), axis1, axis2, x.stride(axis1) + x.stride(axis2)),
                   is_empty ? 0 : std::abs(offset) * x.stride(offset > 0 ? axis2 : axis1));
}

Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const auto [first, second] = plane_of(Diagonal::name, x.rank(), axis1, axis2);
  return call(Diagonal{offset, first, second}, x);
}

Tensor trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const auto [first, second] = plane_of("trace", x.rank(), axis1, axis2);
  return sum(diagonal(x, offset, first, second), {-1}, false, x.dtype());
}

Tensor with_diagonal(const Tensor& x, const Tensor& values, int64_t offset, int64_t axis1,
                     int64_t axis2) {
  const auto [first, second] = plane_of(WithDiagonal::name, x.rank(), axis1, axis2);
  const Tensor places = diagonal(x, offset, first, second);
  Check{WithDiagonal::name}.value(broadcasts_to(values.shape(), places.shape()), "values of shape ",
                                  values.shape(), " do not fit diagonals of shape ",
                                  places.shape());
  return call(WithDiagonal{offset, first, second}, x, expand_as(cast(values, x.dtype()), places));
}

Tensor diag_embed(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  Check{DiagEmbed::name}.value(x.rank() > 0, "needs at least one axis");
  const auto [first, second] = plane_of(DiagEmbed::name, x.rank() + 1, axis1, axis2);
  return call(DiagEmbed{offset, first, second}, x);
}

Tensor fill_diagonal(const Tensor& x, const Scalar& value, int64_t offset, bool wrap) {
  Check{"fill_diagonal"}.value(x.rank() >= 2, "needs at least two axes");
  if (x.rank() == 2 && !wrap) return with_diagonal(x, tensor_for(value, x.dtype()), offset);
  const int last = x.rank() - 1;
  Tensor row = positions_on(x, 0);
  if (last == 1) row = remainder(row, sum(ones_like(x, DType::Int64), {1}, true) + 1);
  Tensor is_on = equal(row + offset, positions_on(x, last));
  for (int axis = 1; axis < last; ++axis)
    is_on = logical_and(is_on, equal(row, positions_on(x, axis)));
  return masked_fill(x, is_on, value);
}

Tensor triangle_indices(bool lower, int64_t rows, int64_t columns, int64_t offset, DType dtype) {
  const Spec matrix{{rows, columns}, DType::Bool};
  const Tensor all = ones(require_sizes({lower ? "tril_indices" : "triu_indices"}, matrix));
  return contiguous(cast(reverse_axes(nonzero((lower ? tril : triu)(all, offset))), dtype));
}

}  // namespace umiak
