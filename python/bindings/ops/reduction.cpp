#include "umiak/ops/reduction/reduction.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "umiak/ops/computed/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/scan.h"

namespace umiak::python {
namespace {

using Axes = std::optional<Integers>;
using Axis = std::optional<Integer>;
using MaybeDType = std::optional<DType>;

Tensor cast_if(const Tensor& x, MaybeDType dtype) { return dtype ? cast(x, *dtype) : x; }

/// `reduce(x, axes, rest...)`, where no axes are all of them.
template <class Reduce, class... Rest>
Tensor over(std::string_view op, std::string_view names, const Reduce& reduce, const Tensor& x,
            const Axes& axes, const Rest&... rest) {
  return axes ? computed::along(op, names, reduce, x, *axes, rest...) : reduce(x, {}, rest...);
}

/// The same for one axis, where none is that of the flattened tensor.
template <class Reduce, class... Rest>
Tensor over(std::string_view op, std::string_view names, const Reduce& reduce, const Tensor& x,
            const Axis& axis, const Rest&... rest) {
  return axis ? computed::along(op, names, reduce, x, *axis, rest...) : reduce(x, {}, rest...);
}

void define_plain(Api& api, std::string_view name, const std::string& what,
                  Tensor (*reduce)(const Tensor&, const Dims&, bool)) {
  api.method(std::string(name) + "(x, axis=None, keepdim=False, name=None)",
             "Returns " + what + " along `axis`, or along all axes.",
             [name, reduce](const Tensor& x, const Axes& axes, bool keepdim) {
               return over(name, "axes, keepdim", reduce, x, axes, keepdim);
             });
}

void define_position(Api& api, std::string_view name, const std::string& extreme,
                     Tensor (*find)(const Tensor&, std::optional<int64_t>, bool, DType)) {
  api.method(std::string(name) + "(x, axis=None, keepdim=False, dtype='int64', name=None)",
             "Returns the first position of the " + extreme +
                 " element or of a NaN, along `axis` or in the flattened tensor.",
             [name, find](const Tensor& x, const Axis& axis, bool keepdim, DType dtype) {
               return over(name, "axes, keepdim, dtype", find, x, axis, keepdim, dtype);
             });
}

const Family kReduction([](Api& api) {
  api.method("sum(x, axis=None, dtype=None, keepdim=False, name=None)",
             "Returns the sum along `axis`, or along all axes. bool and int32 give int64.",
             [](const Tensor& x, const Axes& axes, nb::handle third, nb::handle fourth) {
               // PyTorch has `keepdim` before `dtype`.
               if (PyBool_Check(third.ptr())) {
                 third = std::exchange(fourth, third);
                 if (PyBool_Check(third.ptr())) third = nb::none();
               }
               const auto dtype = from_python<MaybeDType>(third, {"sum", "dtype"});
               const auto keepdim = from_python<bool>(fourth, {"sum", "keepdim"});
               return over("sum", "axes, keepdim, dtype", sum, x, axes, keepdim, dtype);
             });
  api.method("mean(x, axis=None, keepdim=False, name=None, *, dtype=None)",
             "Returns the mean along `axis`, or along all axes. That of integers is floating, "
             "unless `dtype` asks for integers.",
             [](const Tensor& x, const Axes& axes, bool keepdim, MaybeDType dtype) {
               return over("mean", "axes, keepdim", dtype ? &mean_in_own_dtype : &mean,
                           cast_if(x, dtype), axes, keepdim);
             });
  api.method("prod(x, axis=None, keepdim=False, dtype=None, name=None)",
             "Returns the product along `axis`, or along all axes.",
             [](const Tensor& x, const Axes& axes, bool keepdim, MaybeDType dtype) {
               return over("prod", "axes, keepdim", prod, cast_if(x, dtype), axes, keepdim);
             });

  define_plain(api, "max", "the largest element", max);
  define_plain(api, "amax", "the largest element", max);
  define_plain(api, "min", "the smallest element", min);
  define_plain(api, "amin", "the smallest element", min);
  define_plain(api, "all", "whether no element is zero", all);
  define_plain(api, "any", "whether some element is not zero", any);
  define_plain(api, "count_nonzero", "the number of elements that are not zero", count_nonzero);
  define_plain(api, "logsumexp", "log(sum(exp(x)))", logsumexp);
  define_position(api, "argmax", "largest", argmax);
  define_position(api, "argmin", "smallest", argmin);

  api.method("var(x, axis=None, unbiased=None, keepdim=False, name=None, *, correction=1)",
             "Returns the variance along `axis`, or along all axes. It divides by the count less "
             "`correction`; `unbiased` chooses a correction of 1 or 0.",
             [](const Tensor& x, const Axes& axes, std::optional<bool> unbiased, bool keepdim,
                double correction) {
               Check{"var"}.value(!unbiased || correction == 1,
                                  "takes unbiased or correction, not both");
               return over("var", "axes, keepdim, correction", variance, x, axes, keepdim,
                           unbiased.value_or(true) ? correction : 0);
             });
  api.method("std(x, axis=None, unbiased=True, keepdim=False, name=None)",
             "Returns the square root of `var`.",
             [](const Tensor& x, const Axes& axes, bool unbiased, bool keepdim) {
               return over("std", "axes, keepdim, correction", standard_deviation, x, axes, keepdim,
                           unbiased ? 1.0 : 0.0);
             });

  api.method("allclose(x, y, rtol=1e-05, atol=1e-08, equal_nan=False, name=None)",
             "Returns whether `isclose` holds everywhere, as a tensor.",
             [](const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
               return all(isclose(x, y, rtol, atol, equal_nan));
             });
  api.method("equal_all(x, y, name=None)",
             "Returns whether the shapes and all elements are equal, as a tensor.", equal_all);

  api.method("cumsum(x, axis=None, dtype=None, name=None)",
             "Returns the running sums along `axis`, or of the flattened tensor.",
             [](const Tensor& x, const Axis& axis, MaybeDType dtype) {
               return over("cumsum", "axis, dtype", cumsum, x, axis, dtype);
             });
  api.method(
      "logcumsumexp(x, axis=None, dtype=None, name=None)",
      "Returns `log(cumsum(exp(x)))` along `axis`, or of the flattened tensor, without overflow.",
      [](const Tensor& x, std::optional<int64_t> axis, MaybeDType dtype) {
        return logcumsumexp(cast_if(x, dtype), axis);
      });
  api.method("cumprod(x, dim=None, *, dtype=None, name=None)",
             "Returns the running products along `dim`, or of the flattened tensor.",
             [](const Tensor& x, const Axis& axis, MaybeDType dtype) {
               return over("cumprod", "axis", cumprod, cast_if(x, dtype), axis);
             });
});

}  // namespace
}  // namespace umiak::python
