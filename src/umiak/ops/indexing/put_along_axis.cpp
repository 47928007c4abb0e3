// The scatters that have one index for each element that they write.

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct PutAlongAxis {
  static constexpr std::string_view name = "put_along_axis";
  int axis;
  PutOptions options;
  UMIAK_FIELDS(axis, options)

  Spec infer(const Tensor& x, const Tensor& index, const Tensor& /*values*/) const {
    const Check check{name};
    const Shape shape = along_axis_shape(check, x.shape(), index, axis, options.broadcast);
    check.value(!options.broadcast || agree(shape.erase(axis), x.shape().erase(axis)),
                "an index of shape ", index.shape(), " exceeds ", x.shape());
    return x.spec();
  }

  Tensor expand(const Tensor& x, const Tensor& index, const Tensor& given) const {
    const Addressing how{.op = name, .along = axis};
    const Shape shape = along_axis_shape(Check{name}, x.shape(), index, axis, options.broadcast);
    const Tensors indices = along_axis(index, axis, shape);
    const Tensor values = options.broadcast ? given : corner(given, shape);
    const auto start_from = [&](const Tensor& own, const Tensor& neutral) {
      if (options.include_self) return own;
      return scatter_at(how, own, indices, neutral, Combine::Assign);
    };
    const Tensor out = scatter_at(how, start_from(x, neutral_for(options.combine, x.dtype())),
                                  indices, values, options.combine);
    if (!options.average) return out;
    const Tensor terms =
        scatter_at(how, start_from(ones_like(x, DType::Int64), zeros({{}, DType::Int64})), indices,
                   ones({{}, DType::Int64}), Combine::Add);
    return cast(is_inexact(x.dtype()) ? out / cast(terms, compute_dtype(x.dtype()))
                                      : floor_divide(out, terms),
                x.dtype());
  }

  /// Without broadcasting, values may exceed the index, which then takes their leading corner.
  static Tensor corner(Tensor values, const Shape& shape) {
    if (values.size() == 1) return reshape(values, {});
    const Check check{name};
    check.value(values.rank() == shape.rank(), "the values must have the rank of ", shape,
                ", got shape ", values.shape());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      check.value(values.shape(axis) >= shape[axis], "the index has ", shape[axis],
                  " positions on axis ", axis, " and the values only ", values.shape(axis));
      if (values.shape(axis) > shape[axis]) values = narrow(values, axis, 0, shape[axis]);
    }
    return values;
  }
};

}  // namespace

Tensor put_along_axis(const Tensor& x, const Tensor& index, const Operand& values, int64_t axis,
                      const PutOptions& options) {
  return call(PutAlongAxis{Check{PutAlongAxis::name}.axis(axis, x.rank()), options}, x, index,
              tensor_for(values, x.dtype()));
}

Tensor add_along_axis(const Shape& shape, const Tensor& index, const Tensor& values, int64_t axis) {
  const Check check{"add_along_axis"};
  const int along = check.axis(axis, shape.rank());
  return sum_at({.op = check.op, .along = along}, shape, along_axis(index, along, index.shape()),
                values);
}

}  // namespace umiak
