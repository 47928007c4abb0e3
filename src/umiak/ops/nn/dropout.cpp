#include "umiak/ops/nn/dropout.h"

#include <cmath>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// Keeps no mask: the stream makes the same choices again for the gradient.
struct Drop {
  static constexpr std::string_view name = "drop_elements";
  static constexpr bool needs_values = true;
  RandomStream stream;
  double p;
  double gain;

  static Spec infer(const Tensor& x) { return x.spec(); }
  void run(const Backend& on, const Array& x, const Array& out) const {
    on.drop(stream, p, gain, x, out);
  }
  Grads backward(const Tensor& grad, const Saved& /*saved*/) const { return {call(*this, grad)}; }
};

struct Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr bool keeps_lod = true;
  /// The value that SELU approaches.
  static constexpr double kSeluFloor = -1.7580993408473766;
  DropoutOptions options;
  UMIAK_FIELDS(options)

  Dropout for_test() const { return {options.for_test()}; }

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check_floating(check, x);
    check.value(options.p >= 0 && options.p <= 1, "p must lie in [0, 1], got ", options.p);
    distinct_axes(check, options.axes, x.rank());
    return x.spec();
  }

  Tensor expand(const Tensor& x) const {
    if (options.training) {
      const bool is_one_kernel = options.axes.empty() && options.mode != DropoutMode::Alpha;
      return cast(train((is_one_kernel ? widen_on_cpu : widen)(Check{name}, x)), x.dtype());
    }
    return options.mode == DropoutMode::Downscale ? x * (1 - options.p) : clone(x);
  }

  Tensor train(const Tensor& x) const {
    const double kept = 1 - options.p;
    if (options.mode == DropoutMode::Downscale || kept == 0) return drop(x, 1);
    if (options.mode == DropoutMode::Upscale) return drop(x, 1 / kept);
    const double gain = 1 / std::sqrt(kept * (1 + options.p * kSeluFloor * kSeluFloor));
    return drop(x - kSeluFloor, gain) + gain * kept * kSeluFloor;
  }

  Tensor drop(const Tensor& x, double gain) const {
    const Drop op{reserve_random_stream(), options.p, gain};
    if (options.axes.empty()) return call(op, x);
    Shape draws = Shape::filled(x.rank(), 1);
    for (const int64_t given : options.axes) {
      const int axis = Check{name}.axis(given, x.rank());
      draws[axis] = x.shape(axis);
    }
    return x * call(op, ones({draws, x.dtype()}));
  }
};

}  // namespace

Tensor dropout(const Tensor& x, const DropoutOptions& options) {
  if (options.p == 0) return x;
  const Dropout op{options};
  // Only the plain form has a kernel in Paddle, and so copies where it has nothing to do.
  const bool is_composed = options.mode == DropoutMode::Alpha ||
                           (options.mode == DropoutMode::Upscale && !options.axes.empty());
  return is_composed && !options.training ? (op.infer(x), x) : call(op, x);
}

Tensor dropout_from(const RandomStream& stream, const Tensor& x, double p) {
  return p == 0 ? x : call(Drop{stream, p, 1 / (1 - p)}, x);
}

}  // namespace umiak
