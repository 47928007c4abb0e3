#include "umiak/kernels/cuda/runs.h"
#include "umiak/kernels/cuda/sparse_products.h"

namespace umiak::cuda {
namespace {

/// `numbers` has, for each entry, how many runs start there or before.
template <class T>
void write_merged(const Runs& runs, const Array& numbers, const Array& slots,
                  const SelectedRows& merged) {
  const int64_t width = slots.size() / runs.count;
  std::vector<Array> kept;
  const Array values = run_values<T>(slots, {1, runs.count, width});
  const RunTotals<T> totals(runs, values, {Combine::Add}, kept);
  const Divisor packs(divide_up(width, kPack));
  const int64_t* number = pointer<int64_t>(numbers);
  auto* rows = pointer<int64_t>(merged.rows);
  const Elements<T> out(merged.value);
  launch(runs.count * packs.value(), [=] UMIAK_DEVICE(int64_t item) {
    const auto [entry, pack] = packs.divide(item);
    if (!runs.starts(entry)) return;
    const int64_t run = number[entry] - 1;
    if (pack == 0) rows[run] = runs.rows[entry];
    if (width == 0) return;
    out.store(totals({}, 0, pack, entry, runs.end_of(entry)),
              {run * width + pack * kPack, 1, pack_size(pack, width)});
  });
}

SelectedRows merge_rows(const SelectedRows& x) {
  const int64_t count = x.rows.size();
  if (count == 0) return x;
  const SortedSlots sorted = sort_rows(x.rows, x.height);
  const Runs runs = sorted.runs();
  const Array numbers = fresh({count}, DType::Int64);
  launch(count, [=, out = pointer<int64_t>(numbers)] UMIAK_DEVICE(int64_t entry) {
    out[entry] = runs.starts(entry) ? 1 : 0;
  });
  library::accumulate(numbers);
  const int64_t distinct = last_of(numbers);

  SelectedRows merged{fresh({distinct}, DType::Int64),
                      fresh(x.value.shape().replace(0, distinct), x.value.dtype()), x.height};
  visit_real(x.value.dtype(), [&]<class T>() { write_merged<T>(runs, numbers, x.value, merged); });
  return merged;
}

}  // namespace

SortedSlots sort_rows(const Array& rows, int64_t height) {
  return sort_slots(rows.size(), height, [row = pointer<int64_t>(rows)] UMIAK_DEVICE(int64_t slot) {
    return row[slot];
  });
}

void install(SparseKernels& table) {
  table.merge_rows.function = merge_rows;
  table.csr_matmul.function = csr_matmul;
  table.sampled_matmul.function = sampled_matmul;
}

}  // namespace umiak::cuda
