// The special functions for which Paddle has no op.

#include "umiak/ops/elementwise/special.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak::pir_writer {
namespace {

Tensor write_exponent(const Call& call) {
  const Tensor size = abs(cast(call.x(), DType::Float64));
  const Tensor usable = where(logical_and(isfinite(size), not_equal(size, 0)), size, 0.5);
  // The logarithm of a number just below a power of two rounds up to a whole one.
  const Tensor nearest = round(log2(usable));
  return cast(nearest + greater_equal(usable, pow(2, nearest)), call.out().dtype);
}

/// In two steps, as the power alone may leave the range.
Tensor write_ldexp(const Call& call) {
  const Tensor exponent = cast(call.inputs[1], DType::Float64);
  const Tensor half = floor(exponent / 2);
  return cast(cast(call.x(), DType::Float64) * pow(2, half) * pow(2, exponent - half),
              call.out().dtype);
}

/// Euclid's algorithm by the least remainders, of which each is at most half of the one before.
Tensor write_gcd(const Call& call) {
  const Tensors both = broadcast(call.inputs);
  Tensor a = abs(cast(both[0], DType::Int64));
  Tensor b = abs(cast(both[1], DType::Int64));
  for (int64_t step = 0; step < 8 * item_size(call.out().dtype); ++step) {
    const Tensor is_done = equal(b, 0);
    const Tensor rest = remainder(a, maximum(b, 1));
    a = where(is_done, a, b);
    b = minimum(rest, b - rest);
  }
  return cast(a, call.out().dtype);
}

}  // namespace

Rules special_rules() {
  return {
      {"frexp", write_exponent},
      {"ldexp", write_ldexp},
      {"gcd", write_gcd},
      {"gammainc",
       +[](const Call& c) { return 1 - special(Special::GammaIncC, c.x(), c.inputs[1]); }},
  };
}

}  // namespace umiak::pir_writer
