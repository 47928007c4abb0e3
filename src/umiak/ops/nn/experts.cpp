#include "umiak/ops/nn/experts.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct LimitByCapacity {
  static constexpr std::string_view name = "limit_by_capacity";
  int64_t experts;
  int64_t capacity;
  UMIAK_FIELDS(experts, capacity)

  Specs infer(const Tensor& choices, TensorList /*taken*/) const {
    const Check check{name};
    check_index_dtype(check, choices);
    check.value(experts >= 1 && experts <= INT32_MAX, "cannot have ", experts, " experts");
    check.value(capacity >= 0, "the capacity must not be negative, got ", capacity);
    return {{{experts}, DType::Int64}, choices.spec()};
  }

  Tensors expand(const Tensor& choices, TensorList taken) const {
    const Tensor flat = cast(flatten(choices), DType::Int64);
    if (flat.size() > 0) {
      for (const int64_t choice : {min(flat).item().integer(), max(flat).item().integer()}) {
        Check{name}.value(choice >= -1 && choice < experts, "choice ", choice,
                          " is out of range for ", experts, " experts");
      }
    }
    // A stable sort lines up each expert's queue. Queue 0 is that of the tokens without one.
    const Ranked queues = sort(flat + 1);
    const Tensor lengths = bincount(queues.values, {}, experts + 1);
    const Tensor starts = gather(cumsum(lengths) - lengths, queues.values);
    const Tensor waiting = arange(0, flat.size(), 1, DType::Int64) - starts;
    const Tensor room =
        taken.empty() ? full({{experts}, DType::Int64}, capacity) : maximum(capacity - taken[0], 0);
    const Tensor own_room = gather(room, maximum(queues.values - 1, 0));
    const Tensor kept = where(less_than(waiting, own_room), queues.values - 1, -1);
    return {minimum(narrow(lengths, 0, 1, experts), room),
            reshape(cast(scatter(flat, queues.indices, kept), choices.dtype()), choices.shape())};
  }
};

}  // namespace

Routed limit_by_capacity(const Tensor& choices, int64_t experts, int64_t capacity,
                         const Tensor& taken) {
  const Tensors results = call(LimitByCapacity{experts, capacity}, choices, if_defined(taken));
  return {results[0], results[1]};
}

}  // namespace umiak
