#include "umiak/ops/experts.h"

#include "bindings/api.h"
#include "umiak/ops/creation.h"

namespace umiak::python {
namespace {

const Family kExperts([](Api& api) {
  api.internal("limit_by_capacity(topk_idx, num_expert, world_size, capacity, group=None)",
               "Returns how many tokens each expert keeps on this worker and on all of them, and "
               "the choices "
               "with -1 for each token that came after its expert was full.",
               [](const Tensor& choices, int64_t experts, int64_t workers, int64_t capacity,
                  nb::handle group) {
                 if (workers != 1 || !group.is_none()) {
                   Check{"limit_by_capacity"}.fail(
                       ErrorKind::NotImplemented,
                       "runs on one worker: world_size must be 1 and group None");
                 }
                 const Routed routed = limit_by_capacity(choices, experts, capacity);
                 return Tuple{{routed.counts, clone(routed.counts), routed.choices}};
               });
});

}  // namespace
}  // namespace umiak::python
