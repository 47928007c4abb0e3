#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "umiak/ops/computed/call.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/elementwise/in_place.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {
namespace {

PutOptions put_options(const std::string& reduce, bool include_self, bool broadcast) {
  const auto options = [&](Combine combine) {
    return PutOptions{combine, reduce == "mean", include_self, broadcast};
  };
  if (reduce == "assign") return options(Combine::Assign);
  if (reduce == "add" || reduce == "mean") return options(Combine::Add);
  if (reduce == "mul" || reduce == "multiply") return options(Combine::Multiply);
  if (reduce == "amax") return options(Combine::Max);
  if (reduce == "amin") return options(Combine::Min);
  Check{"put_along_axis"}.fail(ErrorKind::Value,
                               "reduce must be assign, add, mul, multiply, mean, ",
                               "amax or amin, got '", reduce, "'");
}

void define_reads(Api& api) {
  api.method("gather(x, index, axis=None, name=None)",
             "Returns the slices of `axis` that `index` names.",
             [](const Tensor& x, const Tensor& index, const std::optional<Integer>& axis) {
               const auto run = [](const Tensor& source, int64_t along, const Tensor& ids) {
                 return gather(source, ids, along);
               };
               return computed::along("gather", "axis", run, x, axis.value_or(Integer(0)), index);
             });
  api.method("index_select(x, index, axis=0, name=None)",
             "Returns the slices of `axis` that `index` names.", index_select);
  api.method("gather_nd(x, index, name=None)",
             "Returns the slices whose leading coordinates lie along the last axis of `index`.",
             gather_nd);
  api.method("take_along_axis(arr, indices, axis, broadcast=True)",
             "Returns one element of `axis` for each of `indices`.", take_along_axis);
  api.method("index_sample(x, index)", "Returns, from each row, the columns that `index` names.",
             [](const Tensor& x, const Tensor& index) {
               Check{"index_sample"}.value(
                   x.rank() == 2 && index.rank() == 2 && agree(x.shape(0), index.shape(0)),
                   "needs two matrices of equal height, got ", x.shape(), " and ", index.shape());
               return take_along_axis(x, index, 1);
             });
  api.method("masked_select(x, mask, name=None)",
             "Returns the elements at which `mask` is true, in row-major order.", masked_select);
  api.method("repeat_interleave(x, repeats, axis=None, name=None, *, output_size=None)",
             "Returns each slice of `axis`, or each element, as many times as `repeats` says. "
             "`output_size`, if given, is checked against the sum of the counts.",
             [](const Tensor& x, nb::handle repeats, std::optional<int64_t> given_axis,
                std::optional<int64_t> size) {
               const Check check{"repeat_interleave"};
               const Tensor source = given_axis ? x : flatten(x);
               const int axis = check.axis(given_axis.value_or(0), source.rank());
               const Tensor* counts = as_tensor(repeats);
               Tensor out =
                   counts != nullptr
                       ? repeat_interleave(source, *counts, axis)
                       : repeat_interleave(
                             source, from_python<int64_t>(repeats, {check.op, "repeats"}), axis);
               check.value(agree(size.value_or(kUnknown), out.shape(axis)), "output_size is ",
                           size.value_or(0), ", but the counts add up to ", out.shape(axis));
               return out;
             });
  api.method("roll(x, shifts, axis=None, name=None)",
             "Returns `x` with the slices of each axis, or the flat elements, moved on cyclically.",
             [](const Tensor& x, const Integers& shifts, const std::optional<Dims>& axes) {
               return computed::roll(x, shifts, axes.value_or(Dims{}));
             });
  api.functional("one_hot(x, num_classes=-1, name=None)",
                 "Returns float32 rows with a 1 at each label's position.", computed::one_hot);
}

/// Defines each write once for a copy, and once, with a trailing underscore, for `x` itself.
void define_writes(Api& api, Write write) {
  const auto named = [&](const std::string& name, const char* parameters) {
    return name + (write == Write::InPlace ? "_" : "") + parameters;
  };
  const auto finish = [write](std::string_view op, const Tensor& x, const Operand& values,
                              FunctionRef<Tensor(const Tensor&, const Operand&)> function) {
    return write == Write::Copy ? function(x, values) : update_in_place(op, x, values, function);
  };
  api.method(named("scatter", "(x, index, updates, overwrite=True, name=None)"),
             "Returns `x` with the rows at `index` replaced by their last update, or by their sum.",
             [write](const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
               return scatter(x, index, updates, overwrite, write);
             });
  api.method(named("index_add", "(x, index, axis, value, alpha=1, name=None)"),
             "Returns `x` with `alpha * value` added to the slices of `axis` that `index` names.",
             [write](const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                     const Scalar& alpha) {
               const bool is_one = alpha.real() == 1 && alpha.imag() == 0;
               return index_add(x, index, axis, is_one ? value : value * alpha, write);
             });
  api.method(named("index_fill", "(x, index, axis, value, name=None)"),
             "Returns `x` with `value` in the slices of `axis` that `index` names.",
             [write](const Tensor& x, const Tensor& index, int64_t axis, const Operand& value) {
               return index_fill(x, index, axis, value, write);
             });
  api.method(
      named("index_put", "(x, indices, value, accumulate=False, name=None)"),
      "Returns `x` with `value` put at, or added to, `x[indices]`.",
      [finish](const Tensor& x, const Tensors& indices, const Tensor& value, bool accumulate) {
        return finish("index_put_", x, value, [&](const Tensor& into, const Operand& given) {
          return index_put(into, indices, given.tensor(), accumulate);
        });
      });
  api.method(
      named("put_along_axis",
            "(arr, indices, values, axis, reduce='assign', include_self=True, broadcast=True)"),
      "Returns `arr` with `values` combined into the elements of `axis` that `indices` name.",
      [finish](const Tensor& x, const Tensor& index, const Operand& values, int64_t axis,
               const std::string& reduce, bool include_self, bool broadcast) {
        const PutOptions options = put_options(reduce, include_self, broadcast);
        return finish("put_along_axis_", x, values, [&](const Tensor& into, const Operand& given) {
          return put_along_axis(into, index, given, axis, options);
        });
      });
  api.method(named("masked_fill", "(x, mask, value, name=None)"),
             "Returns `x` with `value` wherever `mask` is true.",
             [finish](const Tensor& x, const Tensor& mask, const Operand& value) {
               return finish("masked_fill_", x, value,
                             [&](const Tensor& into, const Operand& given) {
                               return masked_fill(into, mask, given);
                             });
             });
}

const Family kIndexing([](Api& api) {
  define_reads(api);
  define_writes(api, Write::Copy);
  define_writes(api, Write::InPlace);
  api.method("scatter_nd_add(x, index, updates, name=None)",
             "Returns `x` with updates added at the coordinates along the last axis of `index`.",
             scatter_nd_add);
  api.function(
      "scatter_nd(index, updates, shape, name=None)",
      "Returns zeros with updates added at the coordinates along the last axis of `index`.",
      [](const Tensor& index, const Tensor& updates, const Integers& shape) {
        if (!shape.is_computed()) return scatter_nd(index, updates, shape.known());
        return scatter_nd_add(computed::full(shape, updates.dtype(), 0), index, updates);
      });
});

}  // namespace
}  // namespace umiak::python
