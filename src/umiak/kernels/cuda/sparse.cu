#include "umiak/kernels/cuda/gpu_only.h"
#include "umiak/kernels/cuda/runs.h"
#include "umiak/kernels/cuda/sparse_products.h"

namespace umiak::cuda {
namespace {

/// Writes each run's row and sum to the slot `number[entry] - 1`, or without numbers to that of its
/// first entry.
template <class T>
void write_sums(const Runs& runs, const int64_t* number, const Array& slots,
                const SelectedRows& merged) {
  const int64_t width = slots.size() / runs.count;
  std::vector<Array> kept;
  const Array values = run_values<T>(slots, {1, runs.count, width});
  const RunTotals<T> totals(runs, values, {Combine::Add}, kept);
  auto* rows = pointer<int64_t>(merged.rows);
  const Elements<T> out(merged.value);
  launch_runs(runs, 1, width, [=] UMIAK_DEVICE(const RunPack& run) {
    const int64_t slot = number != nullptr ? number[run.begin] - 1 : run.begin;
    if (run.pack == 0) rows[slot] = runs.rows[run.begin];
    if (width == 0) return;
    out.store(totals({}, run), {slot * width + run.pack * kPack, 1, pack_size(run.pack, width)});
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
  visit_real(x.value.dtype(),
             [&]<class T>() { write_sums<T>(runs, pointer<int64_t>(numbers), x.value, merged); });
  return merged;
}

}  // namespace

SelectedRows pool_rows(const SelectedRows& x) {
  if (x.rows.size() == 0) return x;
  const SortedSlots sorted = sort_rows(x.rows, x.height);
  SelectedRows pooled{kernels().copy_of(sorted.pairs.keys, DType::Int64),
                      kernels().zeros(x.value.spec(), here()), x.height};
  visit_real(x.value.dtype(),
             [&]<class T>() { write_sums<T>(sorted.runs(), nullptr, x.value, pooled); });
  return pooled;
}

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
