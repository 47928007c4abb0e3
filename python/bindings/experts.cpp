#include "umiak/ops/experts.h"

#include "bindings/api.h"

namespace umiak::python {
namespace {

const Family kExperts([](Api& api) {
  api.internal("limit_by_capacity(choices, experts, capacity, taken=None)",
               "Returns how many tokens each expert keeps, and the choices with -1 for the others.",
               [](const Tensor& choices, int64_t experts, int64_t capacity,
                  const std::optional<Tensor>& taken) {
                 const Routed routed =
                     limit_by_capacity(choices, experts, capacity, taken.value_or(Tensor()));
                 return Tuple{{routed.counts, routed.choices}};
               });
});

}  // namespace
}  // namespace umiak::python
