#include "umiak/ops/batch_norm.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/shape.h"

namespace umiak {
namespace {

struct BatchNormInference {
  static constexpr std::string_view name = "batch_norm";
  static constexpr bool keeps_lod = true;
  int axis;
  double epsilon;

  Attributes attributes() const {
    return {{"epsilon", Scalar(epsilon)}, {"is_test", Scalar(true)}};
  }

  Spec infer(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& scale,
             const Tensor& bias) const {
    const Check check{name};
    check.type(is_floating(x.dtype()), "needs a floating input, got ", x.dtype());
    check.value(epsilon >= 0, "epsilon must not be negative, got ", epsilon);
    const auto per_channel = [&](std::string_view what, const Tensor& vector) {
      check.value(agree(vector.shape(), {x.shape(axis)}) && is_floating(vector.dtype()), "the ",
                  what, " must be a floating vector of ", x.shape(axis), " channels, got ",
                  vector.dtype(), vector.shape());
    };
    per_channel("mean", mean);
    per_channel("variance", variance);
    per_channel("scale", scale);
    per_channel("bias", bias);
    return x.spec();
  }

  Tensor expand(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& scale,
                const Tensor& bias) const {
    const DType precise = compute_dtype(x.dtype());
    const Shape shape = Shape::filled(x.rank(), 1).replace(axis, x.shape(axis));
    const auto along = [&](const Tensor& vector) { return reshape(cast(vector, precise), shape); };
    const Tensor gain = along(scale) / sqrt(along(variance) + epsilon);
    return cast((cast(x, precise) - along(mean)) * gain + along(bias), x.dtype());
  }
};

}  // namespace

Tensor batch_norm_inference(const Tensor& x, const Tensor& mean, const Tensor& variance,
                            const Tensor& scale, const Tensor& bias, int64_t axis, double epsilon) {
  const BatchNormInference op{Check{BatchNormInference::name}.axis(axis, x.rank()), epsilon};
  return call(op, x, mean, variance, scale, bias);
}

}  // namespace umiak
