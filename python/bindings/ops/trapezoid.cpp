#include "umiak/ops/reduction/trapezoid.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/reduction/reduction.h"

namespace umiak::python {
namespace {

using Places = std::optional<Tensor>;
using Spacing = std::optional<Operand>;

const Family kTrapezoid([](Api& api) {
  api.method(
      "trapezoid(y, x=None, dx=None, axis=-1, name=None)",
      "Returns the integral of `y` by the trapezoid rule, from samples at `x` or `dx` apart.",
      [](const Tensor& y, const Places& x, const Spacing& dx, int64_t axis) {
        return sum(trapezoid_areas(Check{"trapezoid"}, y, x, dx, axis), {axis});
      });
  api.method("cumulative_trapezoid(y, x=None, dx=None, axis=-1, name=None)",
             "Returns the `trapezoid` up to each sample but the first.",
             [](const Tensor& y, const Places& x, const Spacing& dx, int64_t axis) {
               return cumsum(trapezoid_areas(Check{"cumulative_trapezoid"}, y, x, dx, axis), axis);
             });
});

}  // namespace
}  // namespace umiak::python
