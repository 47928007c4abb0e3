#include "umiak/ops/creation.h"

#include "bindings/api.h"
#include "bindings/numpy.h"
#include "bindings/results.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/shape.h"

namespace umiak::python {
namespace {

using OptionalDType = std::optional<DType>;

template <Tensor (*kMake)(const Spec&)>
Tensor with_default_dtype(const Shape& shape, OptionalDType dtype) {
  return kMake({shape, dtype.value_or(default_dtype())});
}

/// An integer value gives the default dtype, and a bool or a complex one its own.
Tensor full_of(const Shape& shape, const Operand& value, OptionalDType dtype) {
  if (value.is_tensor()) {
    const Tensor& one = value.tensor();
    Check{"full"}.value(agree(one.size(), 1), "needs one value, got shape ", one.shape());
    const Spec spec = require_sizes(Check{"full"}, {shape, dtype.value_or(default_dtype())});
    return expand(cast(reshape(one, {}), spec.dtype), shape);
  }
  const DType own = value.scalar().dtype();
  const DType fallback = own == DType::Bool || is_complex(own) ? own : default_dtype();
  return full({shape, dtype.value_or(fallback)}, value.scalar());
}

Tensor range_of(const Scalar& start, const std::optional<Scalar>& end, const Scalar& step,
                OptionalDType dtype) {
  const bool inexact = is_inexact(std::max({start.dtype(), end.value_or(0).dtype(), step.dtype()}));
  return arange(end ? start : 0, end.value_or(start), step,
                dtype.value_or(inexact ? default_dtype() : DType::Int64));
}

Tensors meshgrid_of(nb::handle args) {
  const bool listed = nb::len(args) == 1 && is_sequence(args[0]);
  return meshgrid(from_python<Tensors>(listed ? nb::handle(args[0]) : args, {"meshgrid", "args"}));
}

/// Python's numbers and lists take the dtypes that NumPy gives them, and a number one axis.
Tensor tensor_to_assign(nb::handle x) {
  if (const Tensor* tensor = as_tensor(x)) return clone(*tensor);
  const nb::module_ numpy = nb::module_::import_("numpy");
  return in_this_mode(to_tensor(is_numpy_array(x) ? nb::borrow(x) : numpy.attr("atleast_1d")(x)));
}

Tensor assign_to(nb::handle x, const std::optional<Tensor>& output) {
  Tensor value = tensor_to_assign(x);
  return output ? store("assign", *output, value) : value;
}

const Family kCreation([](Api& api) {
  api.function("zeros(shape, dtype=None, name=None)", "Returns a tensor of zeros.",
               with_default_dtype<zeros>);
  api.function("ones(shape, dtype=None, name=None)", "Returns a tensor of ones.",
               with_default_dtype<ones>);
  api.function("empty(shape, dtype=None, name=None)", "Returns a tensor whose elements are unset.",
               with_default_dtype<empty>);
  api.function("full(shape, fill_value, dtype=None, name=None)",
               "Returns a tensor of which every element is `fill_value`.", full_of);
  api.function("zeros_like(x, dtype=None, name=None)", "Returns zeros in the shape of `x`.",
               zeros_like);
  api.function("ones_like(x, dtype=None, name=None)", "Returns ones in the shape of `x`.",
               ones_like);
  api.function("empty_like(x, dtype=None, name=None)",
               "Returns unset elements in the shape of `x`.", empty_like);
  api.function("full_like(x, fill_value, dtype=None, name=None)",
               "Returns `fill_value` repeated in the shape of `x`.", full_like);
  api.function("arange(start=0, end=None, step=1, dtype=None, name=None)",
               "Returns the values from `start` up to but without `end`, `step` apart.", range_of);
  api.function("linspace(start, stop, num, dtype=None, name=None)",
               "Returns `num` evenly spaced values from `start` to `stop`, both included.",
               [](double start, double stop, int64_t count, OptionalDType dtype) {
                 return linspace(start, stop, count, dtype.value_or(default_dtype()));
               });
  api.function("eye(num_rows, num_columns=None, dtype=None, name=None)",
               "Returns a matrix of zeros with ones on its diagonal.",
               [](int64_t rows, std::optional<int64_t> columns, OptionalDType dtype) {
                 return eye(rows, columns.value_or(rows), dtype.value_or(default_dtype()));
               });
  api.method("tril(x, diagonal=0, name=None)", "Returns each matrix with zeros above a diagonal.",
             tril);
  api.method("triu(x, diagonal=0, name=None)", "Returns each matrix with zeros below a diagonal.",
             triu);
  api.method("diag(x, offset=0, padding_value=0, name=None)",
             "Returns a diagonal of a matrix, or the matrix that has a vector as that diagonal.",
             diag);
  api.function("meshgrid(*args, name=None)",
               "Returns a grid for each vector, along whose axis that vector runs.", meshgrid_of);
  api.method("clone(x, name=None)", "Returns a copy through which gradients flow.", clone);
  api.member("contiguous(x)", "Returns `x` if it is contiguous, and otherwise a copy that is.",
             contiguous);
  api.function("assign(x, output=None)", "Returns a copy of `x`, in `output` if that is given.",
               assign_to);
  api.method("numel(x, name=None)", "Returns the number of elements, as a tensor.", numel);
  api.function("shape(input)", "Returns the size of each axis, as a tensor.", shape_of);
});

}  // namespace
}  // namespace umiak::python
