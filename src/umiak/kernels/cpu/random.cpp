#include "umiak/kernels/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/move.h"
#include "umiak/kernels/cpu/random_values.h"

namespace umiak::cpu {
namespace {

/// The values that are worth a thread.
constexpr int64_t kGrain = int64_t{1} << 13;

/// With this many slices of a guide table to a column, most draws need no search at all.
constexpr size_t kSlicesPerColumn = 4;

using Wide = __uint128_t;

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

/// Calls `visitor.operator()<T>()` with the element type of a floating dtype.
template <class Visitor>
void visit_floating(DType dtype, const Visitor& visitor) {
  visit_dtype(dtype, [&]<class T>() {
    if constexpr (FloatingElement<T>) visitor.template operator()<T>();
  });
}

/// The largest T that is below `bound` once that is rounded to T.
template <FloatingElement T>
Compute<T> largest_below(double bound) {
  T value = convert<T>(bound);
  if constexpr (HalfElement<T>) {
    value.bits = static_cast<uint16_t>(value > 0 ? value.bits - 1 : (value.bits | 0x8000) + 1);
    return value;
  } else {
    return std::nextafter(value, -std::numeric_limits<T>::infinity());
  }
}

void uniform(RandomStream stream, double low, double high, const Array& out) {
  visit_floating(out.dtype(), [&]<class T>() {
    using Real = Compute<T>;
    const auto start = static_cast<Real>(low);
    // The whole width may overflow where half of it does not.
    const auto half = static_cast<Real>(high / 2 - low / 2);
    const Real top = std::max<Real>(largest_below<T>(high), convert<T>(low));
    generate<Real>(compute_dtype(out.dtype()), out, [=](int64_t batch, Batch<Real>& values) {
      draw_uniform(stream, batch, values);
      for (Real& value : values) value = std::min(start + value * half + value * half, Real{top});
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

/// Robert's rejection method (1995). It proposes an exponential distance from the interval's point
/// nearest the mean, and accepts most proposals however narrow or remote the interval is.
class TruncatedNormal {
 public:
  TruncatedNormal(double mean, double std, double low, double high)
      : std_(std),
        low_(low),
        high_(high),
        mode_(std::clamp(mean, low, high)),
        rate_(best_rate(std::abs(mode_ - mean) / std)),
        mass_below_(-std::expm1(-rate_ * (mode_ - low) / std)),
        mass_above_(-std::expm1(-rate_ * (high - mode_) / std)),
        least_miss_(std::max(1 / rate_ - std::max(mode_ - low, high - mode_) / std, 0.0)) {}

  /// The value that these bits propose, if they also accept it.
  std::optional<double> attempt(const std::array<uint32_t, 4>& bits) const {
    const double mass = unit(bits[0], bits[1]) * (mass_below_ + mass_above_) - mass_below_;
    const double distance = -std::log1p(-std::abs(mass)) / rate_;
    const double miss = distance - 1 / rate_;
    if (unit(bits[2], bits[3]) > std::exp((least_miss_ * least_miss_ - miss * miss) / 2)) return {};
    if (!std::isfinite(distance)) return mode_;
    return std::clamp(mode_ + std::copysign(distance * std_, mass), low_, high_);
  }

 private:
  static double best_rate(double start) { return start / 2 + std::hypot(start / 2, 1); }
  static double unit(uint64_t high, uint64_t low) {
    return static_cast<double>(high << 21 | low >> 11) * 0x1p-53;
  }

  double std_;
  double low_;
  double high_;
  double mode_;
  double rate_;
  double mass_below_;
  double mass_above_;
  double least_miss_;
};

void truncated_normal(RandomStream stream, double mean, double std, double low, double high,
                      const Array& out) {
  // Each attempt at an element reads another part of the stream.
  constexpr uint64_t kAttemptStride = uint64_t{1} << 48;
  const TruncatedNormal distribution(mean, std, low, high);
  generate<double>(DType::Float64, out, [&](int64_t batch, Batch<double>& values) {
    auto position = static_cast<uint64_t>(batch * kRandomBatch);
    for (double& value : values) {
      std::optional<double> accepted;
      for (uint64_t at = position++; !accepted; at += kAttemptStride) {
        accepted = distribution.attempt(stream.block(at));
      }
      value = *accepted;
    }
  });
}

/// An integer below `range`. Its bias is at most range / 2^64.
uint64_t scale_bits(uint64_t bits, uint64_t range) {
  return static_cast<uint64_t>(Wide{bits} * range >> 64);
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
      const Wide scaled = Wide{values[i]} * range + scale_bits(finer[i], range);
      values[i] = start + static_cast<uint64_t>(scaled >> 64);
    }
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
  table.randperm.function = randperm;
  table.multinomial.function = multinomial;
}

}  // namespace umiak::cpu
