#include "umiak/ops/nn/normalization.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "bindings/ops/channels.h"

namespace umiak::python {
namespace {

using Term = std::optional<Tensor>;

Affine affine(const Term& weight, const Term& bias) {
  return {weight.value_or(Tensor()), bias.value_or(Tensor())};
}

Statistics statistics_for(bool training, std::optional<bool> use_global_stats) {
  if (use_global_stats) return *use_global_stats ? Statistics::Running : Statistics::Batch;
  return training ? Statistics::BatchUnlessTesting : Statistics::Running;
}

Tensor over_instances(const Tensor& x, const Term& mean, const Term& variance, const Term& weight,
                      const Term& bias, bool use_input_stats, double momentum, double epsilon,
                      Channels channels) {
  const Check check{"instance_norm"};
  if (!mean || !variance) {
    check.value(!mean && !variance, "needs both running_mean and running_var, or neither");
    check.value(use_input_stats, "without use_input_stats, needs running_mean and running_var");
    return instance_norm(x, affine(weight, bias), epsilon, channels);
  }
  if (!use_input_stats) {
    return batch_norm(x, *mean, *variance, affine(weight, bias),
                      {Statistics::Running, momentum, epsilon, channels});
  }
  Tensor out = instance_norm(x, affine(weight, bias), epsilon, channels);
  track_instance_statistics(x, *mean, *variance, momentum, channels);
  return out;
}

const Family kNormalization([](Api& api) {
  api.functional(
      "layer_norm(x, normalized_shape, weight=None, bias=None, epsilon=1e-05, name=None)",
      "Returns `x` standardized over its last axes, times `weight`, plus `bias`.",
      [](const Tensor& x, const Integers& shape, const Term& weight, const Term& bias,
         double epsilon) {
        Check{"layer_norm"}.value(shape.is_computed() || !shape.known().contains(kUnknown),
                                  "normalized_shape ", shape.known(),
                                  " is not the end of the input's shape ", x.shape());
        return layer_norm(x, shape.known(), affine(weight, bias), epsilon);
      });
  api.functional(
      "batch_norm(x, running_mean, running_var, weight=None, bias=None, training=False, "
      "momentum=0.9, epsilon=1e-05, data_format='NCHW', use_global_stats=None, name=None)",
      "Returns each channel standardized, times `weight`, plus `bias`. Training uses the batch's "
      "statistics and moves the running ones towards them; inference uses the running ones. "
      "`use_global_stats` makes that choice regardless of `training`.",
      [](const Tensor& x, const Tensor& mean, const Tensor& variance, const Term& weight,
         const Term& bias, bool training, double momentum, double epsilon, Channels channels,
         std::optional<bool> use_global_stats) {
        return batch_norm(
            x, mean, variance, affine(weight, bias),
            {statistics_for(training, use_global_stats), momentum, epsilon, channels});
      });
  api.functional(
      "group_norm(x, num_groups, epsilon=1e-05, weight=None, bias=None, data_format='NCHW', "
      "name=None)",
      "Returns each group of each sample's channels standardized, times `weight`, plus `bias`.",
      [](const Tensor& x, int64_t groups, nb::handle epsilon, nb::handle weight, nb::handle bias,
         Channels channels) {
        // PyTorch has `epsilon` after the other two.
        if (epsilon.is_none() ||
            (as_tensor(epsilon) != nullptr && as_tensor(epsilon)->rank() > 0)) {
          epsilon = std::exchange(bias, std::exchange(weight, epsilon));
        }
        const auto term = [](nb::handle value) {
          return from_python<Term>(value, {"group_norm", "a weight or bias"});
        };
        const auto least = from_python<std::optional<double>>(epsilon, {"group_norm", "epsilon"});
        return group_norm(x, groups, affine(term(weight), term(bias)), least.value_or(1e-5),
                          channels);
      });
  api.functional(
      "instance_norm(x, running_mean=None, running_var=None, weight=None, bias=None, "
      "use_input_stats=True, momentum=0.9, eps=1e-05, data_format='NCHW', name=None)",
      "Returns each channel of each sample standardized, times `weight`, plus `bias`. Running "
      "statistics, if given, move towards the samples' own; without `use_input_stats` they are "
      "used in place of those.",
      over_instances);
});

}  // namespace
}  // namespace umiak::python
