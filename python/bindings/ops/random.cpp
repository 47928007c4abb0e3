#include "umiak/ops/creation/random.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/computable.h"
#include "umiak/core/generator.h"
#include "umiak/core/gpu.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/creation/variates.h"
#include "umiak/ops/indexing/index.h"

namespace umiak::python {
namespace {

using OptionalDType = std::optional<DType>;

/// A seed and an offset for each generator, of which there is one.
using States = std::vector<std::vector<int64_t>>;

DType floating(OptionalDType dtype) { return dtype.value_or(default_dtype()); }

States rng_state(std::optional<Place> device) {
  if (device) require_backend(*device);
  const RandomStream state = generator_state();
  // Programs expect one for each GPU, though all devices share the generator.
  const int count = device.value_or(process_place()).is_gpu() ? gpu().device_count() : 1;
  return States(static_cast<size_t>(count),
                {static_cast<int64_t>(state.seed), static_cast<int64_t>(state.offset)});
}

void restore_rng_state(const States& states, std::optional<Place> device) {
  if (device) require_backend(*device);
  Check{"set_rng_state"}.value(!states.empty() && states[0].size() == 2,
                               "needs a list that get_rng_state returned");
  set_generator_state({static_cast<uint64_t>(states[0][0]), static_cast<uint64_t>(states[0][1])});
}

Tensor normal_of(const Operand& mean, const Operand& std, const std::optional<Integers>& shape) {
  const Check check{"normal"};
  if (mean.is_tensor() || std.is_tensor()) {
    check.value(!shape, "takes its shape from mean and std when one of them is a tensor");
    return normal(mean, std);
  }
  check.value(shape.has_value(), "needs a shape when mean and std are numbers");
  check.type(!is_complex(std::max(mean.scalar().dtype(), std.scalar().dtype())),
             "needs a real mean and std");
  return computed::normal(shape.value_or(Integers()), floating({}), mean.scalar().real(),
                          std.scalar().real());
}

const Family kRandom([](Api& api) {
  api.function(
      "seed(seed)", "Restarts the random generator, so that its draws repeat, and returns it.",
      [](nb::handle seed) {
        set_generator_state({PyLong_Check(seed.ptr()) ? PyLong_AsUnsignedLongLongMask(seed.ptr())
                                                      : static_cast<uint64_t>(from_python<int64_t>(
                                                            seed, {"seed", "seed"}))});
        return nb::module_::import_("umiak._runtime.generator").attr("Generator")();
      });
  api.function("get_rng_state(device=None)",
               "Returns the state of the random generator, in a list.", rng_state);
  api.function("set_rng_state(state_list, device=None)",
               "Returns the random generator to a state from `get_rng_state`.", restore_rng_state);

  api.function("rand(shape, dtype=None, name=None)", "Returns values spread evenly over [0, 1).",
               [](const Integers& shape, OptionalDType dtype) {
                 return computed::uniform(shape, floating(dtype), Real(0), Real(1), 0);
               });
  api.function(
      "uniform(shape, dtype=None, min=0, max=1.0, seed=0, name=None)",
      "Returns values spread evenly over [min, max); with a seed, the same every time.",
      [](const Integers& shape, OptionalDType dtype, const Real& min, const Real& max,
         int64_t seed) { return computed::uniform(shape, floating(dtype), min, max, seed); });
  for (const std::string name : {"randn", "standard_normal"}) {
    api.function(name + "(shape, dtype=None, name=None)", "Returns standard normal values.",
                 [](const Integers& shape, OptionalDType dtype) {
                   return computed::normal(shape, floating(dtype), 0, 1);
                 });
  }
  api.function("normal(mean=0.0, std=1.0, shape=None, name=None)",
               "Returns normal values, in `shape` or in the shape of tensor arguments.", normal_of);
  api.internal(
      "truncated_normal(shape, mean, std, a, b, dtype)",
      "Returns normal values, given that they lie in [a, b].",
      [](const Shape& shape, double mean, double std, double a, double b, OptionalDType dtype) {
        return truncated_normal({shape, floating(dtype)}, mean, std, a, b);
      });
  api.function("randint(low=0, high=None, shape=[1], dtype=None, name=None)",
               "Returns integers spread evenly over [low, high), or over [0, low).",
               [](const Integer& low, const std::optional<Integer>& high, const Integers& shape,
                  OptionalDType dtype) {
                 return computed::randint(shape, dtype.value_or(DType::Int64),
                                          high ? low : Integer(0), high.value_or(low));
               });
  api.function("randint_like(x, low=0, high=None, dtype=None, name=None)",
               "Returns integers as `randint` does, in the shape and by default the dtype of `x`.",
               [](const Tensor& x, int64_t low, std::optional<int64_t> high, OptionalDType dtype) {
                 return randint_like(x, high ? low : 0, high.value_or(low), dtype);
               });
  api.function("randperm(n, dtype='int64', name=None)",
               "Returns the integers below `n` in random order.", computed::randperm);
  api.internal("shuffle_rows(x, seed)", "Returns `x` with its rows in random order.", shuffle_rows);
  api.method("bernoulli(x, p=None, name=None)",
             "Returns ones with the probabilities `x`, or `p` if it is given, and zeros otherwise.",
             [](const Tensor& x, std::optional<double> p) {
               if (!p) return bernoulli(x);
               Check{"bernoulli"}.value(*p >= 0 && *p <= 1, "p must lie in [0, 1], got ", *p);
               return bernoulli(full_like(x, *p));
             });
  api.method("multinomial(x, num_samples=1, replacement=False, name=None)",
             "Returns positions of the last axis, drawn in proportion to the weights `x`.",
             computed::multinomial);
  api.function("poisson(x, name=None)", "Returns Poisson counts with the rates `x`, in its dtype.",
               poisson);
  api.function("standard_gamma(x, name=None)",
               "Returns gamma values of scale 1 with the shapes `x`.", standard_gamma);
  api.function("binomial(count, prob, name=None)",
               "Returns the int64 number of successes in `count` trials of that probability.",
               binomial);

  api.member("uniform_(x, min=0, max=1.0, seed=0, name=None)",
             "Fills `x` with values spread evenly over [min, max), and returns it.",
             [](const Tensor& x, double min, double max, int64_t seed) {
               return (assign(x, uniform(x.spec(), min, max, seed)), x);
             });
  api.method("normal_(x, mean=0.0, std=1.0, name=None)",
             "Fills `x` with normal values, and returns it.",
             [](const Tensor& x, double mean, double std) {
               return (assign(x, normal(x.spec(), mean, std)), x);
             });
});

}  // namespace
}  // namespace umiak::python
