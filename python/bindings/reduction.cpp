#include "umiak/ops/reduction.h"

#include "bindings/api.h"
#include "umiak/ops/elementwise.h"

namespace umiak::python {
namespace {

using Axes = std::optional<Dims>;
using Axis = std::optional<int64_t>;
using MaybeDType = std::optional<DType>;

Tensor cast_if(const Tensor& x, MaybeDType dtype) { return dtype ? cast(x, *dtype) : x; }

void define_plain(Api& api, const std::string& name, const std::string& what,
                  Tensor (*reduce)(const Tensor&, const Dims&, bool)) {
  api.method(name + "(x, axis=None, keepdim=False, name=None)",
             "Returns " + what + " along `axis`, or along all axes.",
             [reduce](const Tensor& x, const Axes& axes, bool keepdim) {
               return reduce(x, axes.value_or(Dims{}), keepdim);
             });
}

void define_position(Api& api, const std::string& name, const std::string& extreme,
                     Tensor (*find)(const Tensor&, Axis, bool, DType)) {
  api.method(name + "(x, axis=None, keepdim=False, dtype='int64', name=None)",
             "Returns the first position of the " + extreme +
                 " element or of a NaN, along `axis` or in the flattened tensor.",
             find);
}

const Family kReduction([](Api& api) {
  api.method("sum(x, axis=None, dtype=None, keepdim=False, name=None)",
             "Returns the sum along `axis`, or along all axes. bool and int32 give int64.",
             [](const Tensor& x, const Axes& axes, MaybeDType dtype, bool keepdim) {
               return sum(x, axes.value_or(Dims{}), keepdim, dtype);
             });
  api.method("mean(x, axis=None, keepdim=False, name=None, *, dtype=None)",
             "Returns the mean along `axis`, or along all axes. That of integers is floating, "
             "unless `dtype` asks for integers.",
             [](const Tensor& x, const Axes& axes, bool keepdim, MaybeDType dtype) {
               return (dtype ? mean_in_own_dtype : mean)(cast_if(x, dtype), axes.value_or(Dims{}),
                                                         keepdim);
             });
  api.method("prod(x, axis=None, keepdim=False, dtype=None, name=None)",
             "Returns the product along `axis`, or along all axes.",
             [](const Tensor& x, const Axes& axes, bool keepdim, MaybeDType dtype) {
               return prod(cast_if(x, dtype), axes.value_or(Dims{}), keepdim);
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
               return variance(x, axes.value_or(Dims{}), keepdim,
                               unbiased.value_or(true) ? correction : 0);
             });
  api.method("std(x, axis=None, unbiased=True, keepdim=False, name=None)",
             "Returns the square root of `var`.",
             [](const Tensor& x, const Axes& axes, bool unbiased, bool keepdim) {
               return standard_deviation(x, axes.value_or(Dims{}), keepdim, unbiased ? 1 : 0);
             });

  api.method("allclose(x, y, rtol=1e-05, atol=1e-08, equal_nan=False, name=None)",
             "Returns whether `isclose` holds everywhere, as a tensor.",
             [](const Tensor& x, const Tensor& y, double rtol, double atol, bool equal_nan) {
               return all(isclose(x, y, rtol, atol, equal_nan));
             });
  api.method("equal_all(x, y, name=None)",
             "Returns whether the shapes and all elements are equal, as a tensor.", equal_all);

  api.method("cumsum(x, axis=None, dtype=None, name=None)",
             "Returns the running sums along `axis`, or of the flattened tensor.", cumsum);
  api.method("cumprod(x, dim=None, *, dtype=None, name=None)",
             "Returns the running products along `dim`, or of the flattened tensor.",
             [](const Tensor& x, Axis axis, MaybeDType dtype) {
               return cumprod(cast_if(x, dtype), axis);
             });
});

}  // namespace
}  // namespace umiak::python
