#include <numbers>

#include "umiak/kernels/cuda/alarm.h"
#include "umiak/kernels/cuda/draws.h"
#include "umiak/kernels/cuda/fold.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/cuda/sorting.h"
#include "umiak/kernels/samplers.h"

namespace umiak::cuda {
namespace {

template <class T>
void uniform_as(RandomStream stream, Spread<T> spread, const Array& out) {
  const int64_t size = out.size();
  launch(Draws<T>::blocks_for(size), [=, to = Elements<T>(out)] UMIAK_DEVICE(int64_t block) {
    Draws<T> draws(stream, block, size);
    UMIAK_UNROLL for (int k = 0; k < Draws<T>::kCount; ++k) draws.values[k] =
        spread(draws.values[k]);
    to.store(draws.values, draws.at);
  });
}

void uniform(RandomStream stream, double low, double high, const Array& out) {
  visit_floating(out.dtype(), [&]<class T>() {
    uniform_as(stream, Spread<Compute<T>>::template over<T>(low, high), out);
  });
}

/// Box and Muller's transform, of radii from a batch's first half and angles from its second.
template <class T>
void normal_as(RandomStream stream, T mean, T std, const Array& out) {
  const int64_t size = out.size();
  launch(Draws<T>::blocks_for(size), [=, to = Elements<T>(out)] UMIAK_DEVICE(int64_t block) {
    constexpr int kHalf = Draws<T>::kCount / 2;
    constexpr T kTurn = 2 * std::numbers::pi_v<T>;
    Draws<T> draws(stream, block, size);
    UMIAK_UNROLL for (int k = 0; k < kHalf; ++k) {
      const T radius = math::sqrt(-2 * math::log(1 - draws.values[k]));
      const T angle = kTurn * draws.values[k + kHalf];
      draws.values[k] = mean + radius * math::cos(angle) * std;
      draws.values[k + kHalf] = mean + radius * math::sin(angle) * std;
    }
    to.store(draws.values, draws.at);
  });
}

void normal(RandomStream stream, double mean, double std, const Array& out) {
  visit_real(out.dtype(),
             [&]<class T>() { normal_as(stream, static_cast<T>(mean), static_cast<T>(std), out); });
}

void truncated_normal(RandomStream stream, double mean, double std, double low, double high,
                      const Array& out) {
  const TruncatedNormal distribution(mean, std, low, high);
  launch(out.size(), [=, to = Elements<double>(out)] UMIAK_DEVICE(int64_t i) {
    to.store(distribution.draw(stream, static_cast<uint64_t>(i)), i);
  });
}

/// The 64 bits at one place of a batch.
UMIAK_DEVICE uint64_t bits_at(const RandomStream& stream, int64_t batch, int64_t place) {
  constexpr int64_t kGap = Draws<double>::kGap;
  const auto [a, b, c, d] = stream.block(static_cast<uint64_t>(batch * kGap + place % kGap));
  return place < kGap ? uint64_t{b} << 32 | a : uint64_t{d} << 32 | c;
}

void randint(RandomStream stream, int64_t low, int64_t high, const Array& out) {
  const auto start = static_cast<uint64_t>(low);
  const uint64_t range = static_cast<uint64_t>(high) - start;
  launch(out.size(), [=, to = Elements<int64_t>(out)] UMIAK_DEVICE(int64_t i) {
    const int64_t batch = 2 * (i / kRandomBatch);
    const uint64_t bits = bits_at(stream, batch, i % kRandomBatch);
    const uint64_t finer = range >> 32 == 0 ? 0 : bits_at(stream, batch + 1, i % kRandomBatch);
    to.store(static_cast<int64_t>(start + scale_bits(bits, finer, range)), i);
  });
}

void gamma(RandomStream stream, const Array& concentrations, const Array& out) {
  launch(out.size(),
         [=, from = pointer<double>(concentrations), to = pointer<double>(out)] UMIAK_DEVICE(
             int64_t i) { to[i] = Sampler(stream, i).gamma(from[i]); });
}

void poisson(RandomStream stream, const Array& rates, const Array& out) {
  launch(out.size(), [=, from = pointer<double>(rates), to = pointer<double>(out)] UMIAK_DEVICE(
                         int64_t i) { to[i] = Sampler(stream, i).poisson(from[i]); });
}

void binomial(RandomStream stream, const Array& counts, const Array& chances, const Array& out) {
  launch(out.size(), [=, count = pointer<double>(counts), chance = pointer<double>(chances),
                      to = pointer<double>(out)] UMIAK_DEVICE(int64_t i) {
    to[i] = Sampler(stream, i).binomial(count[i], chance[i]);
  });
}

/// Sorts by random keys, which are too wide for ties to matter.
void randperm(RandomStream stream, const Array& out) {
  if (out.size() == 0) return;
  const Array order = reorder(first_order<uint64_t>(out.size()), 64, [=] UMIAK_DEVICE(int64_t i) {
    return bits_at(stream, i / kRandomBatch, i % kRandomBatch);
  });
  kernels().copy(order, out);
}

void check_weights(const Array& weights, int64_t needed) {
  const Alarm bad("multinomial", ErrorKind::Value, [](const Check& check, const Fault& fault) {
    check.fail(fault.kind, "row ", fault.numbers[0], " has the weight ", fault.real);
  });
  const Alarm few("multinomial", ErrorKind::Value, [](const Check& check, const Fault& fault) {
    check.fail(fault.kind, "row ", fault.numbers[0], " has ", fault.numbers[1],
               " positive weights, and needs ", fault.numbers[2]);
  });
  fold(
      Folding<1>(weights.shape(), {1}, {&weights}), int64_t{0}, Add(),
      [=, columns = weights.shape(1), from = pointer<double>(weights)] UMIAK_DEVICE(Offsets<1> at,
                                                                                    int64_t) {
        const double weight = from[at[0]];
        if (!(weight >= 0 && math::isfinite(weight))) bad.raise({at[0] / columns}, weight);
        return int64_t{weight > 0 ? 1 : 0};
      },
      [=] UMIAK_DEVICE(int64_t row, int64_t positive) {
        if (positive < needed) few.raise({row, positive, needed});
      });
}

/// Inverts the running sums of the weights.
void draw_with_replacement(const Array& weights, const Array& uniforms, const Array& out) {
  const int64_t columns = weights.shape(1);
  const Array sums = fresh(weights.shape(), DType::Float64);
  kernels().scan(Reduction::Sum, weights, 1, false, sums);
  const Alarm overflow("multinomial", ErrorKind::Value, [](const Check& check, const Fault& fault) {
    check.fail(fault.kind, "the sum of the weights overflows");
  });
  const std::array<const double*, 3> from{pointer<double>(weights), pointer<double>(sums),
                                          pointer<double>(uniforms)};
  launch(out.size(), [=, samples = Divisor(out.shape(1)),
                      to = pointer<int64_t>(out)] UMIAK_DEVICE(int64_t i) {
    const int64_t start = samples.divide(i).quotient * columns;
    const double* weight = from[0] + start;
    const double* sum = from[1] + start;
    if (!math::isfinite(sum[columns - 1])) overflow.raise({});
    const double goal = from[2][i] * sum[columns - 1];
    int64_t column = first_failing(0, columns - 1, [&](int64_t j) { return sum[j] <= goal; });
    // Rounding may let a sum rise where the weight is zero.
    while (column > 0 && weight[column] == 0) --column;
    to[i] = column;
  });
}

/// Each column waits an exponential time whose rate is its weight; the first to arrive are drawn.
void draw_without_replacement(const Array& weights, const Array& uniforms, const Array& out) {
  const auto arrival = [] UMIAK_DEVICE(double weight, double unit) {
    return weight > 0 ? -math::log(1 - unit) / weight : std::numeric_limits<double>::quiet_NaN();
  };
  map<double>(uniforms, arrival, weights, uniforms);
  top_k(uniforms, false, fresh(out.shape(), DType::Float64), out);
}

void multinomial(RandomStream stream, const Array& weights, bool replacement, const Array& out) {
  if (out.size() == 0) return;
  const Array wide = kernels().contiguous(weights, DType::Float64);
  check_weights(wide, replacement ? 1 : out.shape(1));
  if (wide.shape(1) < (replacement ? 1 : out.shape(1))) return gpu().synchronize();
  const Array uniforms = fresh(replacement ? out.shape() : wide.shape(), DType::Float64);
  uniform(stream, 0, 1, uniforms);
  (replacement ? draw_with_replacement : draw_without_replacement)(wide, uniforms, out);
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

}  // namespace umiak::cuda
