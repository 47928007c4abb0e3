#include "umiak/ops/creation/creation.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/diagonal.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// Leaves the elements unset if it has no value.
struct Full {
  std::string_view name;
  Spec spec;
  std::optional<Scalar> value;
  UMIAK_FIELDS(name, spec, value)

  Spec infer() const { return require_sizes(Check{name}, spec); }
  void run(const Backend& on, const Array& out) const {
    if (value) on.fill(*value, out);
  }
};

struct FullLike {
  static constexpr bool keeps_lod = true;
  std::string_view name;
  DType dtype;
  std::optional<Scalar> value;
  UMIAK_FIELDS(name, dtype, value)

  Spec infer(const Tensor& x) const { return {x.shape(), dtype}; }
  void run(const Backend& on, const Array& /*x*/, const Array& out) const {
    if (value) on.fill(*value, out);
  }
};

struct Arange {
  static constexpr std::string_view name = "arange";
  Scalar start;
  Scalar end;
  Scalar step;
  DType dtype;
  UMIAK_FIELDS(start, end, step, dtype)

  Spec infer() const {
    const Check check{name};
    const DType widest = std::max({start.dtype(), end.dtype(), step.dtype()});
    check.type(!is_complex(widest), "needs real numbers");
    check.value(step.real() != 0, "the step is 0");
    const double steps = std::ceil((end.real() - start.real()) / step.real());
    check.value(steps < 0x1p62 && std::isfinite(start.real()) && std::isfinite(step.real()),
                "cannot count from ", start, " to ", end, " by ", step);
    if (is_floating(widest)) return {{static_cast<int64_t>(std::max(steps, 0.0))}, dtype};

    // Doubles would lose the low bits of large integers.
    const bool rising = step.integer() > 0;
    const int64_t low = (rising ? start : end).integer();
    const int64_t high = (rising ? end : start).integer();
    if (low >= high) return {{0}, dtype};
    const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    const auto stride = static_cast<uint64_t>(step.integer());
    return {{static_cast<int64_t>((span - 1) / (rising ? stride : -stride) + 1)}, dtype};
  }

  void run(const Backend& on, const Array& out) const { on.progression(start, step, out); }
};

struct Linspace {
  static constexpr std::string_view name = "linspace";
  double start;
  double stop;
  Spec spec;
  UMIAK_FIELDS(start, stop, spec)

  Spec infer() const { return require_sizes(Check{name}, spec); }

  void run(const Backend& on, const Array& out) const {
    const int64_t last = out.size() - 1;
    on.progression(start, last > 0 ? (stop - start) / static_cast<double>(last) : 0.0, out);
    if (last > 0) on.fill(stop, out.select(0, last));
  }
};

struct Eye {
  static constexpr std::string_view name = "eye";
  Spec spec;
  UMIAK_FIELDS(spec)

  Spec infer() const { return require_sizes(Check{name}, spec); }
  static void run(const Backend& on, const Array& out) {
    on.fill(0, out);
    on.fill(1, diagonal_of(out, 0));
  }
};

struct TakeDiagonal {
  static constexpr std::string_view name = "diag";
  int64_t offset;
  UMIAK_FIELDS(offset)

  Spec infer(const Tensor& x) const {
    return {{diagonal_length(x.shape(0), x.shape(1), offset)}, x.dtype()};
  }
  void run(const Backend& on, const Array& x, const Array& out) const {
    on.copy(diagonal_of(x, offset), out);
  }
  Grads backward(const Tensor& grad, const Saved& saved) const;
};

/// Makes the smallest square matrix that fits, unless it is given a shape.
struct PutDiagonal {
  static constexpr std::string_view name = "diag";
  int64_t offset;
  Scalar padding;
  std::optional<Shape> shape;
  UMIAK_FIELDS(offset, padding, shape)

  Spec infer(const Tensor& x) const {
    if (shape) return {*shape, x.dtype()};
    constexpr int64_t kFarthest = int64_t{1} << 32;
    Check{name}.value(offset > -kFarthest && offset < kFarthest, "offset ", offset,
                      " is too large");
    const int64_t side = x.size() == kUnknown ? kUnknown : x.size() + std::abs(offset);
    return {{side, side}, x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.fill(padding, out);
    on.copy(x, diagonal_of(out, offset));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {reshape(diag(grad, offset), saved.spec(0).shape)};
  }
};

Grads TakeDiagonal::backward(const Tensor& grad, const Saved& saved) const {
  return {call(PutDiagonal{offset, 0, saved.spec(0).shape}, grad)};
}

struct Triangle {
  std::string_view name;
  /// Holds between a kept element's column and that of the diagonal in its row.
  BinaryOp keeps;
  int64_t diagonal;
  UMIAK_FIELDS(name, keeps, diagonal)

  Spec infer(const Tensor& x) const {
    Check{name}.value(x.rank() >= 2, "needs at least two axes, got shape ", x.shape());
    return x.spec();
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    if (out.size() == 0) return;
    const int64_t height = x.shape(x.rank() - 2);
    const int64_t width = x.shape().back();
    const Array columns({{width}, DType::Int64}, x.place());
    const Array edges({{height, 1}, DType::Int64}, x.place());
    const Array mask({{height, width}, DType::Bool}, x.place());
    on.progression(0, 1, columns);
    on.progression(std::clamp(diagonal, -height, width), 1, edges);
    on.binary(keeps, DType::Int64, columns, edges, mask);
    on.where(mask, x, Scalar(0), out);
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const { return {call(*this, grad)}; }
};

}  // namespace

const Spec& require_sizes(const Check& check, const Spec& spec) {
  for (const int64_t size : spec.shape) {
    check.value(size >= 0, "shape ", spec.shape, " has a negative size");
  }
  return spec;
}

Tensor full(const Spec& spec, const Scalar& value) { return call(Full{"full", spec, value}); }
Tensor zeros(const Spec& spec) { return full(spec, 0); }
Tensor ones(const Spec& spec) { return full(spec, 1); }
Tensor empty(const Spec& spec) { return call(Full{"empty", spec}); }

Tensor full_like(const Tensor& x, const Scalar& value, std::optional<DType> dtype) {
  return call(FullLike{"full_like", dtype.value_or(x.dtype()), value}, x);
}
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 0, dtype); }
Tensor ones_like(const Tensor& x, std::optional<DType> dtype) { return full_like(x, 1, dtype); }
Tensor empty_like(const Tensor& x, std::optional<DType> dtype) {
  return call(FullLike{"empty_like", dtype.value_or(x.dtype())}, x);
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, DType dtype) {
  return call(Arange{start, end, step, dtype});
}

Tensor linspace(double start, double stop, int64_t count, DType dtype) {
  return call(Linspace{start, stop, {{count}, dtype}});
}

Tensor eye(int64_t rows, int64_t columns, DType dtype) {
  return call(Eye{{{rows, columns}, dtype}});
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return call(Triangle{"tril", BinaryOp::LessEqual, diagonal}, x);
}

Tensor triu(const Tensor& x, int64_t diagonal) {
  return call(Triangle{"triu", BinaryOp::GreaterEqual, diagonal}, x);
}

Tensor diag(const Tensor& x, int64_t offset, const Scalar& padding) {
  Check{"diag"}.value(x.rank() <= 2, "needs a vector or a matrix, got shape ", x.shape());
  return x.rank() == 2 ? call(TakeDiagonal{offset}, x) : call(PutDiagonal{offset, padding}, x);
}

Tensors meshgrid(TensorList vectors) {
  const Shape point = Shape::filled(static_cast<int>(vectors.size()), 1);
  Tensors lines;
  for (const Tensor& vector : vectors) {
    Check{"meshgrid"}.value(vector.rank() <= 1, "needs vectors, got shape ", vector.shape());
    lines.push_back(reshape(vector, point.replace(static_cast<int>(lines.size()), -1)));
  }
  return broadcast_tensors(lines);
}

}  // namespace umiak
