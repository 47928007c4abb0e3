// Both directions are products of a sparse matrix, of the bags by the rows, and a dense one.

#include <numeric>

#include "umiak/core/half.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/backend.h"
#include "umiak/kernels/cpu/indexing/traversal.h"
#include "umiak/kernels/cpu/sparse/groups.h"
#include "umiak/kernels/cpu/sparse/tables.h"
#include "umiak/kernels/host/csr.h"

namespace umiak::cpu {
namespace {

/// The ids that are worth a thread.
constexpr int64_t kGrain = 4096;

Array ones(int64_t count, DType dtype) {
  Array values({{count}, dtype}, Place{});
  backend_for({}).fill(1, values);
  return values;
}

template <class Half>
void pool_halves(const Array& table, const CsrPattern& bags, const float* weights, float* out) {
  const int64_t width = table.shape(1);
  const int64_t ahead = prefetch_distance(2 * width);
  const auto* starts = bags.starts.data<int64_t>();
  const auto row_at = [&](int64_t i) {
    return table.data<Half>() + bags.columns.data<int64_t>()[i] * width;
  };
  host::for_row_ranges(bags, width, [&](int64_t first, int64_t last) {
    for (int64_t bag = first; bag < last; ++bag) {
      float* sum = std::fill_n(out + bag * width, width, 0.0F) - width;
      for (int64_t i = starts[bag]; i < starts[bag + 1]; ++i) {
        prefetch_row(row_at(std::min(i + ahead, bags.columns.size() - 1)), 2 * width);
        const Half* row = row_at(i);
        const float weight = weights[i];
        for (int64_t k = 0; k < width; ++k) sum[k] += weight * static_cast<float>(row[k]);
      }
    }
  });
}

void pool_bags(const Array& table, const Bags& bags, const Array& out) {
  const int64_t ids = bags.rows.size();
  for (int64_t bag = 0; bag < bags.size(); ++bag) {
    if (!Bags::is_sound(bags.starts.data<int64_t>(), bag, bags.size(), ids)) {
      Bags::refuse({"HashEmbedding"}, ids);
    }
  }
  const CsrPattern pattern{bags.starts, bags.rows};
  const Array weights = bags.weights.has_data() ? bags.weights : ones(ids, out.dtype());
  if (!is_half(table.dtype())) return backend_for({}).csr_matmul(pattern, weights, table, out);
  const auto pool = table.dtype() == DType::Float16 ? pool_halves<Float16> : pool_halves<BFloat16>;
  pool(table, pattern, weights.data<float>(), out.data<float>());
}

/// Writes the sums of the groups from `first` on. It uses up their slots.
void sum_groups(const Groups& groups, int64_t first, const int32_t* bag_of, const Bags& bags,
                const Array& grad, const Array& out) {
  const Backend& on = backend_for({});
  const Array slots = groups.slot_vector();
  const Array weights = ones(slots.size(), grad.dtype());
  if (bags.weights.has_data()) on.gather(bags.weights, {"HashEmbedding", 0, {&slots, 1}}, weights);
  auto* const columns = slots.data<int64_t>();
  std::transform(columns, columns + slots.size(), columns,
                 [&](int64_t slot) { return bag_of[slot]; });
  on.csr_matmul({groups.start_vector().slice(0, first, out.shape(0) + 1), slots}, weights, grad,
                out);
}

SelectedRows pool_bags_grad(const Array& grad, const Bags& bags, int64_t height) {
  const Array numbers({bags.rows.shape(), DType::Int32}, Place{});
  auto* const bag_of = numbers.data<int32_t>();
  const auto* starts = bags.starts.data<int64_t>();
  parallel_for(bags.size(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t bag = begin; bag < end; ++bag) {
      std::fill(bag_of + starts[bag], bag_of + starts[bag + 1], static_cast<int32_t>(bag));
    }
  });

  std::vector<std::optional<Groups>> shares(static_cast<size_t>(thread_count()));
  for_shares(std::max<int64_t>(bags.rows.size() / kGrain, 1), [&](Share share) {
    shares[static_cast<size_t>(share.which)].emplace(bags.rows, height, share);
  });
  std::erase_if(shares, [](const auto& groups) { return !groups || groups->size() == 0; });
  const auto first_of = [](const Groups& groups) { return groups.rows()[0] == 0 ? 1 : 0; };
  std::vector<int64_t> ends{0};
  for (const auto& groups : shares)
    ends.push_back(ends.back() + groups->size() - first_of(*groups));

  SelectedRows sums{{{{ends.back()}, DType::Int64}, Place{}},
                    {{grad.shape().replace(0, ends.back()), grad.dtype()}, Place{}},
                    height};
  parallel_for(std::ssize(shares), 1, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Groups& groups = *shares[i];
      if (ends[i + 1] == ends[i]) continue;
      std::ranges::copy(groups.rows().subspan(first_of(groups)),
                        sums.rows.data<int64_t>() + ends[i]);
      sum_groups(groups, first_of(groups), bag_of, bags, grad,
                 sums.value.slice(0, ends[i], ends[i + 1] - ends[i]));
    }
  });
  return sums;
}

}  // namespace

void install_bags(TableKernels& table) {
  table.pool_bags.function = pool_bags;
  table.pool_bags_grad.function = pool_bags_grad;
}

}  // namespace umiak::cpu
