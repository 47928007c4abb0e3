#include "umiak/ops/creation/creation.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/machinery/results.h"
#include "bindings/tensor/memory.h"
#include "bindings/tensor/numpy.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/measure.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {

/// A value to fill with, which may also be the text "True" or "False".
template <class T>
struct Filler {
  T value;
};

template <class T>
struct Convert<Filler<T>> {
  static std::string type() { return Convert<T>::type() + " | str"; }

  static Filler<T> from(nb::handle value, const Argument& argument) {
    if (!nb::isinstance<nb::str>(value)) return {from_python<T>(value, argument)};
    const std::string text = from_python<std::string>(value, argument);
    if (text == "True" || text == "False")
      return {from_python<T>(nb::int_(text == "True" ? 1 : 0), argument)};
    Check{argument.function}.value(as_operand(value).has_value(), "fill_value '", text,
                                   "' is not a number");
    return {from_python<T>(value, argument)};
  }
};

namespace {

using OptionalDType = std::optional<DType>;

template <int kValue>
Tensor filled(const Integers& shape, OptionalDType dtype) {
  return computed::full(shape, dtype.value_or(default_dtype()), kValue);
}

/// An integer value gives the default dtype, and a bool or a complex one its own.
Tensor full_of(const Integers& shape, const Filler<Operand>& filler, OptionalDType dtype) {
  const Operand& value = filler.value;
  if (value.is_tensor()) {
    const Tensor& one = value.tensor();
    Check{"full"}.value(agree(one.size(), 1), "needs one value, got shape ", one.shape());
    if (!shape.is_computed()) require_sizes(Check{"full"}, {shape.known()});
    return computed::expand(cast(reshape(one, {}), dtype.value_or(default_dtype())), shape);
  }
  const DType own = value.scalar().dtype();
  const DType fallback = own == DType::Bool || is_complex(own) ? own : default_dtype();
  return computed::full(shape, dtype.value_or(fallback), value.scalar());
}

Tensor range_of(const Number& first, const std::optional<Number>& second, const Number& step,
                OptionalDType dtype) {
  const Number start = second ? first : Number(0);
  const Number& end = second ? *second : first;
  const DType widest = std::max({start.known().dtype(), end.known().dtype(), step.known().dtype()});
  return computed::arange(start, end, step,
                          dtype.value_or(is_inexact(widest) ? default_dtype() : DType::Int64));
}

Tensors meshgrid_of(nb::handle args, const std::optional<std::string>& indexing) {
  Check{"meshgrid"}.value(!indexing || indexing == "ij" || indexing == "xy",
                          "indexing must be 'ij' or 'xy'");
  const bool listed = nb::len(args) == 1 && is_sequence(args[0]);
  auto vectors = from_python<Tensors>(listed ? nb::handle(args[0]) : args, {"meshgrid", "args"});
  if (indexing != "xy" || vectors.size() < 2) return meshgrid(vectors);
  std::swap(vectors[0], vectors[1]);
  Tensors grids = meshgrid(vectors);
  std::swap(grids[0], grids[1]);
  return grids;
}

/// With leading axes of size 1, where a tensor has fewer than `rank`.
Tensors with_rank(Tensors parts, int rank) {
  for (Tensor& part : parts) {
    while (part.rank() < rank) part = unsqueeze(part, {0});
  }
  return parts;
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
  api.function("zeros(shape, dtype=None, name=None)", "Returns a tensor of zeros.", filled<0>);
  api.function("ones(shape, dtype=None, name=None)", "Returns a tensor of ones.", filled<1>);
  api.function("empty(shape, dtype=None, name=None)", "Returns a tensor whose elements are unset.",
               [](const Integers& shape, OptionalDType dtype) {
                 return computed::empty(shape, dtype.value_or(default_dtype()));
               });
  api.function("full(shape, fill_value, dtype=None, name=None)",
               "Returns a tensor of which every element is `fill_value`.", full_of);
  api.function("zeros_like(x, dtype=None, name=None)", "Returns zeros in the shape of `x`.",
               zeros_like);
  api.function("ones_like(x, dtype=None, name=None)", "Returns ones in the shape of `x`.",
               ones_like);
  api.function("empty_like(x, dtype=None, name=None)",
               "Returns unset elements in the shape of `x`.", empty_like);
  api.function("full_like(x, fill_value, dtype=None, name=None)",
               "Returns `fill_value` repeated in the shape of `x`.",
               [](const Tensor& x, const Filler<Number>& filler, OptionalDType dtype) {
                 return computed::full_like(x, filler.value, dtype);
               });
  api.function("arange(start=0, end=None, step=1, dtype=None, name=None)",
               "Returns the values from `start` up to but without `end`, `step` apart.", range_of);
  api.function("linspace(start, stop, num, dtype=None, name=None)",
               "Returns `num` evenly spaced values from `start` to `stop`, both included.",
               [](const Real& start, const Real& stop, const Integer& count, OptionalDType dtype) {
                 return computed::linspace(start, stop, count, dtype.value_or(default_dtype()));
               });
  api.function("eye(num_rows, num_columns=None, dtype=None, name=None)",
               "Returns a matrix of zeros with ones on its diagonal.",
               [](const Integer& rows, const std::optional<Integer>& columns, OptionalDType dtype) {
                 return computed::eye(rows, columns.value_or(rows),
                                      dtype.value_or(default_dtype()));
               });
  api.method("tril(x, diagonal=0, name=None)", "Returns each matrix with zeros above a diagonal.",
             computed::tril);
  api.method("triu(x, diagonal=0, name=None)", "Returns each matrix with zeros below a diagonal.",
             computed::triu);
  api.method("diag(x, offset=0, padding_value=0, name=None)",
             "Returns a diagonal of a matrix, or the matrix that has a vector as that diagonal.",
             diag);
  api.function("meshgrid(*args, indexing='ij', name=None)",
               "Returns a grid for each vector, along whose axis that vector runs. With 'xy', the "
               "first two exchange their axes.",
               meshgrid_of);
  api.function("hstack(x, name=None)",
               "Returns the tensors joined along axis 1, or vectors end to end.",
               [](const Tensors& x) {
                 return concat(with_rank(x, 1), !x.empty() && x[0].rank() > 1 ? 1 : 0);
               });
  api.function("vstack(x, name=None)",
               "Returns the tensors joined along axis 0, with a vector as a row.",
               [](const Tensors& x) { return concat(with_rank(x, 2), 0); });
  api.method("clone(x, name=None)", "Returns a copy through which gradients flow.", clone);
  api.member("contiguous(x)", "Returns `x` if it is contiguous, and otherwise a copy that is.",
             contiguous);
  api.function("assign(x, output=None)", "Returns a copy of `x`, in `output` if that is given.",
               assign_to);
  api.method("numel(x, name=None)", "Returns the number of elements, as a tensor.",
             [](const Tensor& x) {
               return is_initialized(x) ? numel(x) : full({{}, DType::Int64}, x.size());
             });
  api.function("shape(input)", "Returns the size of each axis, as a tensor.", shape_of);
});

}  // namespace
}  // namespace umiak::python
