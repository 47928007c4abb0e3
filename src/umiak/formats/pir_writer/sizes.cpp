#include "umiak/formats/pir_writer/sizes.h"

#include <cmath>

#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/measure.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// A double holds every integer up to this, and PIR keeps a constant in one.
constexpr int64_t kExact = int64_t{1} << 53;

Tensor fill(const Spec& spec, const Scalar& value, Place place) {
  if (is_complex(spec.dtype)) {
    const Spec part{spec.shape, real_dtype(spec.dtype)};
    return emit("complex", {fill(part, value.real(), place), fill(part, value.imag(), place)}, {},
                spec);
  }
  alignas(16) std::array<std::byte, 16> element;
  value.store(element.data(), spec.dtype);
  const Scalar stored = Scalar::load(element.data(), spec.dtype);
  // Paddle cannot read back a constant that is NaN.
  if (std::isnan(stored.real()))
    return fill(spec, std::numeric_limits<double>::infinity(), place) * 0;
  if (is_integer(spec.dtype) && (stored.integer() > kExact || stored.integer() < -kExact)) {
    return fill(spec, stored.integer() / kExact, place) * kExact + stored.integer() % kExact;
  }
  return emit(
      "full", {},
      {{"shape", spec.shape}, {"value", stored.real()}, {"dtype", spec.dtype}, {"place", place}},
      spec);
}

Shape shape_with(const Numbers& sizes) {
  Shape shape;
  for (const Operand& size : sizes)
    shape.push_back(size.is_tensor() ? kUnknown : size.scalar().integer());
  return shape;
}

}  // namespace

Tensor constant(const Spec& spec, const Scalar& value) { return fill(spec, value, kAnywhere); }

Tensor scalar(const Operand& number, DType dtype) {
  if (!number.is_tensor()) return constant({{}, dtype}, number.scalar());
  return cast(number.tensor().rank() == 0 ? number.tensor() : reshape(number.tensor(), {}), dtype);
}

Tensor argument(const Operand& number, DType dtype) {
  if (!number.is_tensor()) return fill({{1}, dtype}, number.scalar(), Place{});
  return cast(reshape(number.tensor(), {1}), dtype);
}

Tensor vector_of(const Numbers& integers) {
  if (std::ranges::any_of(integers, &Operand::is_tensor)) {
    Tensors parts;
    for (const Operand& integer : integers) parts.push_back(scalar(integer, DType::Int64));
    return stack(parts, 0);
  }
  std::vector<int64_t> values;
  for (const Operand& integer : integers) values.push_back(integer.scalar().integer());
  return emit("full_int_array", {},
              {{"value", values}, {"dtype", DType::Int64}, {"place", Place{}}},
              {{std::ssize(values)}, DType::Int64});
}

Tensor vector_of(const Dims& integers) {
  return vector_of(Numbers(integers.begin(), integers.end()));
}

Operand size_of(const Tensor& x, int axis) {
  if (x.shape(axis) != kUnknown) return x.shape(axis);
  return getitem(shape_of(x), {int64_t{axis}});
}

Numbers sizes_of(const Tensor& x) {
  Numbers sizes;
  for (int axis = 0; axis < x.rank(); ++axis) sizes.push_back(size_of(x, axis));
  return sizes;
}

Bound bound_of(const Operand& integer) {
  return integer.is_tensor() ? Bound(integer.tensor()) : Bound(integer.scalar().integer());
}

Tensor reshape_to(const Tensor& x, const Numbers& sizes) {
  return emit("reshape", {x, vector_of(sizes)}, {}, {shape_with(sizes), x.dtype()});
}

Tensor expand_to(const Tensor& x, const Numbers& sizes) {
  const Shape shape = shape_with(sizes);
  if (shape == x.shape() && !shape.contains(kUnknown)) return x;
  return emit("expand", {x, vector_of(sizes)}, {}, {shape, x.dtype()});
}

Tensor count_to(const Operand& end) {
  constexpr DType kDType = DType::Int64;
  return emit("arange", {argument(0, kDType), argument(end, kDType), argument(1, kDType)},
              {{"dtype", kDType}, {"place", kAnywhere}}, {shape_with({end}), kDType});
}

Tensors broadcast(TensorList tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes({"broadcast"}, shape, x.shape());
  Numbers sizes(shape.begin(), shape.end());
  std::vector<bool> fits(tensors.size(), true);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto own_axis = [&](const Tensor& x) { return axis - shape.rank() + x.rank(); };
    const auto is_open = [&](const Tensor& x) {
      return own_axis(x) >= 0 && x.shape(own_axis(x)) == kUnknown;
    };
    // An unknown size beside another may turn out to be 1.
    const bool is_settled = shape[axis] != kUnknown || std::ranges::count_if(tensors, is_open) == 1;
    Operand& size = sizes[static_cast<size_t>(axis)];
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& x = tensors[i];
      if (!is_settled || own_axis(x) < 0 || x.shape(own_axis(x)) != shape[axis]) fits[i] = false;
      if (shape[axis] != kUnknown || !is_open(x)) continue;
      const Operand own = size_of(x, own_axis(x));
      size = size.is_tensor() ? where(equal(size, 1), own, size) : own;
    }
  }
  Tensors results;
  for (size_t i = 0; i < tensors.size(); ++i) {
    results.push_back(fits[i] ? tensors[i] : expand_to(tensors[i], sizes));
  }
  return results;
}

Spec either(Spec a, const Spec& b) {
  require(a.shape.rank() == b.shape.rank(), "the rank of its result varies");
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) a.shape[axis] = kUnknown;
  }
  return a;
}

Dims axes_from(int first, int last) {
  Dims axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace umiak::pir_writer
