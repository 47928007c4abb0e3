#include "umiak/ops/creation/variates.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

struct StandardGamma {
  static constexpr std::string_view name = "standard_gamma";

  static Spec infer(const Tensor& x) { return (check_floating({name}, x), x.spec()); }

  static void run(const Backend& on, const Array& x, const Array& out) {
    const Array values({x.shape(), DType::Float64}, x.place());
    on.gamma(reserve_random_stream(), on.contiguous(x, DType::Float64), values);
    const double least = x.dtype() == DType::Float64   ? std::numeric_limits<double>::min()
                         : x.dtype() == DType::Float16 ? 0x1p-24
                                                       : std::numeric_limits<float>::min();
    on.binary(BinaryOp::Maximum, DType::Float64, values, Scalar(least), values);
    on.copy(values, out);
  }
};

struct Poisson {
  static constexpr std::string_view name = "poisson";

  static Spec infer(const Tensor& x) { return (check_floating({name}, x), x.spec()); }

  static void run(const Backend& on, const Array& x, const Array& out) {
    const Array values({x.shape(), DType::Float64}, x.place());
    on.poisson(reserve_random_stream(), on.contiguous(x, DType::Float64), values);
    on.copy(values, out);
  }

  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {zeros_like(grad)}; }
};

struct Binomial {
  static constexpr std::string_view name = "binomial";

  static Spec infer(const Tensor& counts, const Tensor& chances) {
    check_floating({name}, chances);
    return {broadcast_shapes({name}, counts.shape(), chances.shape()), DType::Int64};
  }

  static void run(const Backend& on, const Array& counts, const Array& chances, const Array& out) {
    const auto wide = [&](const Array& x) {
      return on.contiguous(x.broadcast_to(out.shape()), DType::Float64);
    };
    const Array values({out.shape(), DType::Float64}, out.place());
    on.binomial(reserve_random_stream(), wide(counts), wide(chances), values);
    Check{name}.value(out.size() == 0 || max(Tensor(values)).item().real() < 0x1p63,
                      "count must lie in [0, 2^63), and prob in [0, 1]");
    on.copy(values, out);
  }
};

}  // namespace

Tensor standard_gamma(const Tensor& concentrations) {
  return call(StandardGamma{}, concentrations);
}

Tensor poisson(const Tensor& rates) { return call(Poisson{}, rates); }

Tensor binomial(const Tensor& counts, const Tensor& chances) {
  Kinds{.highest = Kind::Floating}.require({Binomial::name}, counts.dtype());
  return call(Binomial{}, counts, chances);
}

}  // namespace umiak
