#include "umiak/kernels/cuda/indexing.h"

#include "umiak/kernels/cuda/libraries.h"
#include "umiak/kernels/cuda/locator.h"

namespace umiak::cuda {
namespace {

void masked_fill(const Array& target, const Array& mask, const Array& value) {
  kernels().where(mask, value.strided({}, {}), target, target);
}

Array repeat_positions(std::string_view op, const Array& counts) {
  const int64_t size = counts.size();
  if (size == 0) return fresh({0}, DType::Int64);
  const Check check{op};
  const Array ends = kernels().copy_of(counts);
  library::accumulate(ends);
  const int64_t least = extreme_of(Reduction::Min, counts);
  check.value(least >= 0, "a count must not be negative, got ", least);
  // The first sum to overflow is negative.
  check.value(extreme_of(Reduction::Min, ends) >= 0, "the counts overflow 64 bits");

  Array positions = fresh({last_of(ends)}, DType::Int64);
  launch(positions.size(), [=, end = pointer<int64_t>(ends),
                            out = pointer<int64_t>(positions)] UMIAK_DEVICE(int64_t i) {
    out[i] = first_failing(0, size, [&](int64_t position) { return end[position] <= i; });
  });
  return positions;
}

}  // namespace

void check_indices(const Shape& table, const Selector& where, int32_t* flag) {
  std::vector<Array> kept;
  const Locator locate(table, where, kept);
  launch(element_count(where.shape()), [=] UMIAK_DEVICE(int64_t slot) {
    if (locate(slot) == Locator::kNowhere && flag != nullptr) *flag = 1;
  });
}

void install(IndexingKernels& table) {
  table.gather.function = gather;
  table.scatter.function = scatter;
  table.send.function = send;
  table.masked_fill.function = masked_fill;
  table.repeat_positions.function = repeat_positions;
}

}  // namespace umiak::cuda
