#include "umiak/ops/elementwise/special.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak::python {
namespace {

struct Entry {
  std::string name;
  Special function;
  /// Completes "Returns ...".
  std::string result;
};

const Family kSpecial([](Api& api) {
  using enum Special;
  for (const Entry& entry : {
           Entry{"i0", I0, "the modified Bessel function of the first kind and order 0"},
           {"i0e", I0e, "`exp(-abs(x)) * i0(x)`, which cannot overflow"},
           {"i1", I1, "the modified Bessel function of the first kind and order 1"},
           {"i1e", I1e, "`exp(-abs(x)) * i1(x)`, which cannot overflow"},
       }) {
    api.method(entry.name + "(x, name=None)", "Returns " + entry.result + ".",
               [function = entry.function](const Tensor& x) { return special(function, x); });
  }
  for (const Entry& entry : {
           Entry{"gammainc", GammaInc, "the chance that a gamma value of shape `x` is below `y`"},
           {"gammaincc", GammaIncC, "`1 - gammainc(x, y)`, accurate near 0"},
           {"ldexp", Ldexp, "`x * 2 ** y`, also where the power alone is out of range"},
           {"nextafter", NextAfter, "the neighbour of `x` in its dtype, on the side of `y`"},
           {"copysign", CopySign, "the magnitude of `x` with the sign of `y`"},
           {"gcd", Gcd, "the greatest common divisor of each pair of integers"},
       }) {
    api.method(entry.name + "(x, y, name=None)", "Returns " + entry.result + ".",
               [function = entry.function](const Operand& x, const Operand& y) {
                 return special(function, x, y);
               });
  }
  api.method("frexp(x, name=None)",
             "Returns fractions of a magnitude in [0.5, 1), and the powers of two that make `x` of "
             "them. Zero and what is not finite stay as they are.",
             [](const Tensor& x) {
               const Tensor exponent = special(Exponent, x);
               return Tuple{{special(Ldexp, x, -exponent.detach()), exponent}};
             });
  api.method("logit(x, eps=None, name=None)",
             "Returns `log(x / (1 - x))`, with `x` held at least `eps` away from 0 and 1.",
             [](const Tensor& x, std::optional<double> eps) { return logit(x, eps.value_or(0)); });
});

}  // namespace
}  // namespace umiak::python
