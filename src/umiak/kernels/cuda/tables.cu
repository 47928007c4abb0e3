#include "umiak/kernels/cuda/tables.h"

#include "umiak/kernels/cuda/alarm.h"
#include "umiak/kernels/cuda/gpu_only.h"
#include "umiak/kernels/cuda/runs.h"

namespace umiak::cuda {
namespace {

/// Stores `values(i, pack, stretch)` in each pack of each listed row.
template <class Values>
void write_rows(const Array& column, const Array& rows, Values values) {
  const int64_t width = column.shape(1);
  const Divisor packs(divide_up(width, kPack));
  const Elements<double> out(column);
  const int64_t* row = pointer<int64_t>(rows);
  launch(rows.size() * packs.value(), [=] UMIAK_DEVICE(int64_t item) {
    const auto [i, pack] = packs.divide(item);
    if (row[i] == 0) return;
    const Stretch at{row[i] * width + pack * kPack, 1, pack_size(pack, width)};
    out.store(values(i, pack, at), at);
  });
}

struct Drawn {
  const int64_t* ids;
  FirstRows how;

  UMIAK_DEVICE Pack<double> operator()(int64_t i, int64_t pack, Stretch /*at*/) const {
    const std::array<float, kPack> x = how.values(ids[i], pack);
    return {{x[0], x[1], x[2], x[3]}};
  }
};

struct Filled {
  double value;

  constexpr Pack<double> operator()(int64_t /*i*/, int64_t /*pack*/, Stretch /*at*/) const {
    return Pack<double>::of(value);
  }
};

struct Copied {
  Elements<double> source;

  UMIAK_DEVICE Pack<double> operator()(int64_t /*i*/, int64_t /*pack*/, Stretch at) const {
    return source.load(at);
  }
};

void draw_rows(const Array& column, const IdRows& which, const FirstRows& how) {
  write_rows(column, which.rows, Drawn{pointer<int64_t>(which.ids), how});
}

void fill_rows(const Array& column, const Array& rows, double value) {
  write_rows(column, rows, Filled{value});
}

void copy_rows(const Array& column, const Array& rows, const Array& source) {
  write_rows(column, rows, Copied{Elements<double>(source)});
}

void refuse_bags(const Check& check, const Fault& fault) { Bags::refuse(check, fault.numbers[0]); }

template <class T>
void pool_as(const Array& table, const Bags& bags, const Array& out) {
  const int64_t width = table.shape(1);
  const int64_t count = bags.size();
  const int64_t ids = bags.rows.size();
  const Divisor packs(divide_up(width, kPack));
  const Elements<T> values(table);
  const int64_t* rows = pointer<int64_t>(bags.rows);
  const int64_t* starts = pointer<int64_t>(bags.starts);
  const T* weights = bags.weights.has_data() ? pointer<T>(bags.weights) : nullptr;
  T* sums = pointer<T>(out);
  const Alarm alarm("HashEmbedding", ErrorKind::Value, refuse_bags);
  launch(count * packs.value(), [=] UMIAK_DEVICE(int64_t item) {
    const auto [bag, pack] = packs.divide(item);
    const Stretch first{pack * kPack, 1, pack_size(pack, width)};
    const bool is_sound = Bags::is_sound(starts, bag, count, ids);
    if (!is_sound) alarm.raise({ids});
    Pack<T> sum{};
    pipe(
        starts[bag], 1, is_sound ? starts[bag + 1] : starts[bag],
        [&](int64_t i) {
          return values.load(Stretch{rows[i] * width + first.offset, 1, first.count});
        },
        [&](int64_t i, const Pack<T>& row) {
          const T weight = weights != nullptr ? weights[i] : T{1};
          UMIAK_UNROLL for (int k = 0; k < kPack; ++k) sum[k] += weight * row[k];
        });
    store_pack(sum, sums, {bag * width + first.offset, 1, first.count});
  });
}

void pool_bags(const Array& table, const Bags& bags, const Array& out) {
  visit_real(out.dtype(), [&]<class T>() { pool_as<T>(table, bags, out); });
}

template <class T>
void sum_runs(const Array& grad, const Bags& bags, const SelectedRows& sums) {
  const int64_t count = bags.rows.size();
  const int64_t width = grad.shape(1);
  const int64_t last_bag = bags.size() - 1;
  const int64_t* rows = pointer<int64_t>(bags.rows);
  const int64_t* starts = pointer<int64_t>(bags.starts);
  const SortedSlots sorted = sort_entries(
      count, sums.height, std::max(count, bags.size()), [=] UMIAK_DEVICE(int64_t slot) {
        return Offsets<2>{rows[slot] > 0 ? rows[slot] : -1, slot};
      });
  const Runs runs = sorted.runs();

  // Each entry's slot gives way to its bag, whose gradient it takes.
  const Array numbers = fresh({count}, DType::Int64);
  const Array factors = fresh({bags.weights.has_data() ? count : 0}, grad.dtype());
  auto* number = pointer<int64_t>(numbers);
  const T* weights = bags.weights.has_data() ? pointer<T>(bags.weights) : nullptr;
  T* factor = bags.weights.has_data() ? pointer<T>(factors) : nullptr;
  launch(count, [=] UMIAK_DEVICE(int64_t entry) {
    const int64_t slot = runs.slots[entry];
    number[entry] = runs.starts(entry) ? 1 : 0;
    if (factor != nullptr) factor[entry] = weights[slot];
    runs.slots.set(
        entry, first_failing(0, last_bag, [&](int64_t bag) { return starts[bag + 1] <= slot; }));
  });
  library::accumulate(numbers);

  std::vector<Array> kept;
  const RunTotals<T> totals(runs, kernels().reshape(grad, grad.shape().insert(0, 1)),
                            {Combine::Add}, kept, factor);
  auto* distinct = pointer<int64_t>(sums.rows);
  T* out = pointer<T>(sums.value);
  launch_runs(runs, 1, width, [=] UMIAK_DEVICE(const RunPack& run) {
    const int64_t slot = number[run.begin] - 1;
    if (run.pack == 0) distinct[slot] = runs.rows[run.begin];
    store_pack(totals({}, run), out,
               {slot * width + run.pack * kPack, 1, pack_size(run.pack, width)});
  });
}

SelectedRows pool_bags_grad(const Array& grad, const Bags& bags, int64_t height) {
  const int64_t slots = std::min(bags.rows.size(), height);
  SelectedRows sums{kernels().zeros({{slots}, DType::Int64}, here()),
                    kernels().zeros({{slots, grad.shape(1)}, grad.dtype()}, here()), height};
  if (slots > 0) visit_real(grad.dtype(), [&]<class T>() { sum_runs<T>(grad, bags, sums); });
  return sums;
}

}  // namespace

const TableKernels& tables() {
  static const TableKernels kTable = [] {
    TableKernels table;
    table.make_roster.function = make_roster;
    table.draw_rows.function = draw_rows;
    table.fill_rows.function = fill_rows;
    table.copy_rows.function = copy_rows;
    table.pool_bags.function = pool_bags;
    table.pool_bags_grad.function = pool_bags_grad;
    return table;
  }();
  return kTable;
}

}  // namespace umiak::cuda
