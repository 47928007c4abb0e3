#include "umiak/kernels/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/creation/random_values.h"
#include "umiak/kernels/cpu/shape/move.h"
#include "umiak/kernels/samplers.h"

namespace umiak::cpu {
namespace {

/// The values that are worth a thread.
constexpr int64_t kGrain = int64_t{1} << 13;

/// With this many slices of a guide table to a column, most draws need no search at all.
constexpr size_t kSlicesPerColumn = 4;

/// Fills `out` with the batches that `draw(batch, values)` makes, converted from `dtype`.
template <class T, class Draw>
void generate(DType dtype, const Array& out, const Draw& draw) {
  const Mover mover = mover_for(out.dtype(), dtype);
  const int64_t batches = (out.size() + kRandomBatch - 1) / kRandomBatch;
  parallel_for(batches, kGrain / kRandomBatch, [&](int64_t begin, int64_t end) {
    alignas(kAlignment) Batch<T> values;
    for (int64_t batch = begin; batch < end; ++batch) {
      draw(batch, values);
      const int64_t first = batch * kRandomBatch;
      mover({{{out.data() + first * out.item_size(), reinterpret_cast<std::byte*>(values.data())},
              {1, 1},
              std::min(kRandomBatch, out.size() - first)}});
    }
  });
}

void uniform(RandomStream stream, double low, double high, const Array& out) {
  visit_floating(out.dtype(), [&]<class T>() {
    using Real = Compute<T>;
    const auto spread = Spread<Real>::template over<T>(low, high);
    generate<Real>(compute_dtype(out.dtype()), out, [=](int64_t batch, Batch<Real>& values) {
      draw_uniform(stream, batch, values);
      for (Real& value : values) value = spread(value);
    });
  });
}

template <class Real>
void scaled_normal(RandomStream stream, Real mean, Real std, const Array& out) {
  generate<Real>(compute_dtype(out.dtype()), out, [=](int64_t batch, Batch<Real>& values) {
    draw_normal(stream, batch, values);
    for (Real& value : values) value = mean + value * std;
  });
}

void normal(RandomStream stream, double mean, double std, const Array& out) {
  if (out.dtype() == DType::Float64) return scaled_normal(stream, mean, std, out);
  scaled_normal(stream, static_cast<float>(mean), static_cast<float>(std), out);
}

void truncated_normal(RandomStream stream, double mean, double std, double low, double high,
                      const Array& out) {
  const TruncatedNormal distribution(mean, std, low, high);
  generate<double>(DType::Float64, out, [&](int64_t batch, Batch<double>& values) {
    auto position = static_cast<uint64_t>(batch * kRandomBatch);
    for (double& value : values) value = distribution.draw(stream, position++);
  });
}

void randint(RandomStream stream, int64_t low, int64_t high, const Array& out) {
  const auto start = static_cast<uint64_t>(low);
  const uint64_t range = static_cast<uint64_t>(high) - start;
  generate<uint64_t>(DType::Int64, out, [=](int64_t batch, Batch<uint64_t>& values) {
    draw_bits(stream, 2 * batch, values);
    if (range >> 32 == 0) {
      for (uint64_t& value : values) value = start + scale_bits(value, range);
      return;
    }
    // A wide range takes 128 bits a value, to keep the bias out of sight.
    Batch<uint64_t> finer;
    draw_bits(stream, 2 * batch + 1, finer);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = start + scale_bits(values[i], finer[i], range);
    }
  });
}

/// Sets each element to `draw(sampler, position)`.
template <class Draw>
void sample_each(RandomStream stream, const Array& out, const Draw& draw) {
  parallel_for(out.size(), kRandomBatch, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) out.data<double>()[i] = draw(Sampler(stream, i), i);
  });
}

void gamma(RandomStream stream, const Array& concentrations, const Array& out) {
  const double* from = concentrations.data<double>();
  sample_each(stream, out, [=](Sampler sampler, int64_t i) { return sampler.gamma(from[i]); });
}

void poisson(RandomStream stream, const Array& rates, const Array& out) {
  const double* from = rates.data<double>();
  sample_each(stream, out, [=](Sampler sampler, int64_t i) { return sampler.poisson(from[i]); });
}

void binomial(RandomStream stream, const Array& counts, const Array& chances, const Array& out) {
  sample_each(stream, out, [&](Sampler sampler, int64_t i) {
    return sampler.binomial(counts.data<double>()[i], chances.data<double>()[i]);
  });
}

/// Fisher and Yates's shuffle.
void randperm(RandomStream stream, const Array& out) {
  auto* values = out.data<int64_t>();
  Batch<uint64_t> bits;
  for (int64_t i = 0; i < out.size(); ++i) {
    if (i % kRandomBatch == 0) draw_bits(stream, i / kRandomBatch, bits);
    values[i] = i;
    std::swap(values[i], values[scale_bits(bits[i % kRandomBatch], i + 1)]);
  }
}

/// Inverts the running sum of the weights. A guide table, with an entry for each equal slice of
/// that sum, narrows every search to a few columns.
void draw_with_replacement(std::span<double> weights, const double* uniforms,
                           std::span<int64_t> out) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const double total = weights.back();
  Check{"multinomial"}.value(std::isfinite(total), "the sum of the weights overflows");
  const int64_t last = std::ranges::lower_bound(weights, total) - weights.begin();

  // A power of two, so that a uniform value finds its slice without rounding.
  const size_t slices = std::bit_ceil(std::min(kSlicesPerColumn * weights.size(), out.size()));
  const auto scale = static_cast<double>(slices);
  std::vector<int64_t> guide(slices + 1);
  int64_t column = 0;
  for (size_t slice = 0; slice <= slices; ++slice) {
    const double start = static_cast<double>(slice) / scale * total;
    while (column < last && weights[column] <= start) ++column;
    guide[slice] = column;
  }

  parallel_for(std::ssize(out), kGrain, [&](int64_t begin, int64_t end) {
    const double* sums = weights.data();
    for (int64_t i = begin; i < end; ++i) {
      const auto slice = static_cast<size_t>(uniforms[i] * scale);
      out[i] = std::upper_bound(sums + guide[slice], sums + guide[slice + 1], uniforms[i] * total) -
               sums;
    }
  });
}

/// Each column waits an exponential time whose rate is its weight; the first to arrive are drawn.
void draw_without_replacement(std::span<const double> weights, const double* uniforms,
                              std::span<int64_t> out) {
  std::vector<std::pair<double, int64_t>> arrivals;
  for (int64_t column = 0; column < std::ssize(weights); ++column) {
    const double weight = weights[column];
    if (weight > 0) arrivals.emplace_back(-std::log(1 - uniforms[column]) / weight, column);
  }
  const auto drawn = arrivals.begin() + std::ssize(out);
  std::partial_sort(arrivals.begin(), drawn, arrivals.end());
  std::transform(arrivals.begin(), drawn, out.begin(), [](const auto& it) { return it.second; });
}

void check_weights(std::span<const double> weights, int64_t row, int64_t needed) {
  const Check check{"multinomial"};
  int64_t positive = 0;
  for (const double weight : weights) {
    check.value(weight >= 0 && std::isfinite(weight), "row ", row, " has the weight ", weight);
    positive += weight > 0 ? 1 : 0;
  }
  check.value(positive >= needed, "row ", row, " has ", positive, " positive weights, and needs ",
              needed);
}

void multinomial(RandomStream stream, const Array& weights, bool replacement, const Array& out) {
  if (out.size() == 0) return;
  const int64_t columns = weights.shape(1);
  const int64_t samples = out.shape(1);
  const Array wide = copies().copy_of(weights, DType::Float64);
  const Array uniforms({replacement ? out.shape() : wide.shape(), DType::Float64}, out.place());
  uniform(stream, 0, 1, uniforms);

  parallel_for(out.shape(0), grain_for(kGrain, columns + samples), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const std::span row_weights(wide.data<double>() + row * columns, columns);
      const std::span drawn(out.data<int64_t>() + row * samples, samples);
      const double* row_uniforms = uniforms.data<double>() + row * uniforms.shape(1);
      check_weights(row_weights, row, replacement ? 1 : samples);
      if (replacement) {
        draw_with_replacement(row_weights, row_uniforms, drawn);
      } else {
        draw_without_replacement(row_weights, row_uniforms, drawn);
      }
    }
  });
}

}  // namespace

void install(RandomKernels& table) {
  table.uniform.function = uniform;
  table.normal.function = normal;
  table.truncated_normal.function = truncated_normal;
  table.randint.function = randint;
  table.gamma.function = gamma;
  table.poisson.function = poisson;
  table.binomial.function = binomial;
  table.randperm.function = randperm;
  table.multinomial.function = multinomial;
}

}  // namespace umiak::cpu
