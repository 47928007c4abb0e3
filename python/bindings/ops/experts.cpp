#include "umiak/ops/nn/experts.h"

#include "bindings/machinery/api.h"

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
  api.internal(
      "batched_gemm(lhs, rhs, batch_sizes, trans_lhs=False, trans_rhs=False)",
      "Returns each group of `batch_sizes` rows of `lhs` times its own matrix of `rhs`. With "
      "`trans_lhs`, `rhs` is grouped too, and each pair of groups gives a matrix.",
      grouped_matmul);
});

}  // namespace
}  // namespace umiak::python
