// cuDNN's attention for the mock GPU, in plain loops. As there, the gradient is computed from the
// output and the log sums.

#include <cmath>
#include <numeric>

#include "mock.h"

namespace umiak::cuda::library {
namespace {

using mock::cpu;
using In = const Array&;

/// A float64 copy of an array of rank 4.
struct Wide {
  explicit Wide(In x) : array(x.has_data() ? cpu().copy_of(x, DType::Float64) : x) {}

  std::span<double> row(int64_t a, int64_t b, int64_t c) const {
    return {array.select(0, a).select(0, b).select(0, c).data<double>(),
            static_cast<size_t>(array.shape(3))};
  }

  Array array;
};

double dot(std::span<const double> x, std::span<const double> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

void add(double factor, std::span<const double> x, std::span<double> total) {
  for (size_t i = 0; i < x.size(); ++i) total[i] += factor * x[i];
}

struct Problem {
  /// Calls `visit(sample, query, head, key's head, scores, gains)`. A gain is dropout's factor.
  template <class Visit>
  void for_each_query(Visit visit) const {
    const Shape& shape = query.array.shape();
    const int64_t keys = key.array.shape(1);
    uint64_t drawn = 0;
    for (int64_t item = 0; item < shape[0] * shape[1] * shape[2]; ++item) {
      const int64_t n = item / shape[2] / shape[1];
      const int64_t i = item / shape[2] % shape[1];
      const int64_t head = item % shape[2];
      const int64_t shared = head / (shape[2] / key.array.shape(2));
      std::vector<double> scores;
      std::vector<double> gains;
      for (int64_t j = 0; j < (how.causal ? std::min(keys, i + 1) : keys); ++j) {
        scores.push_back(how.scale * dot(query.row(n, i, head), key.row(n, j, shared)));
        if (bias.array.has_data()) {
          scores.back() += bias.row(n % bias.array.shape(0), head % bias.array.shape(1), i)[j];
        }
        const bool is_kept = how.stream.block(drawn++)[0] * 0x1p-32 >= how.dropout;
        gains.push_back(is_kept ? 1 / (1 - how.dropout) : 0);
      }
      visit(n, i, head, shared, scores, gains);
    }
  }

  FusedAttention how;
  Wide query;
  Wide key;
  Wide value;
  Wide bias;
};

Wide zeros_like(In x) { return Wide(cpu().zeros(x.spec(), {})); }

}  // namespace

bool can_attend(const FusedAttention& /*how*/, const AttentionArrays& arrays, bool /*with_grad*/) {
  return arrays.query.shape(3) % 8 == 0 && arrays.value.shape(3) % 8 == 0;
}

void attend(const FusedAttention& how, const AttentionArrays& arrays) {
  const auto work = [=](In query, In key, In value, In bias, In out, In log_sums) {
    const Problem all{how, Wide(query), Wide(key), Wide(value), Wide(bias)};
    const Wide outs = zeros_like(out);
    const Wide sums = zeros_like(log_sums);
    all.for_each_query([&](auto n, auto i, auto head, auto shared, auto& scores, auto& gains) {
      const double top = std::ranges::max(scores);
      double total = 0;
      for (const double score : scores) total += std::exp(score - top);
      const double log_sum = sums.row(n, head, i)[0] = top + std::log(total);
      for (int64_t j = 0; j < std::ssize(scores); ++j) {
        add(std::exp(scores[j] - log_sum) * gains[j], all.value.row(n, j, shared),
            outs.row(n, i, head));
      }
    });
    cpu().copy(outs.array, out);
    cpu().copy(sums.array, log_sums);
  };
  mock::later(work, arrays.query, arrays.key, arrays.value, arrays.bias, arrays.out,
              arrays.log_sums);
}

void attend_grad(const FusedAttention& how, const AttentionArrays& arrays, In given,
                 const AttentionGrads& results) {
  const auto work = [=](In query, In key, In value, In bias, In out, In log_sums, In grad,
                        auto... targets) {
    const Problem all{how, Wide(query), Wide(key), Wide(value), Wide(bias)};
    const Wide outs(out);
    const Wide sums(log_sums);
    const Wide grads(grad);
    const std::array totals{zeros_like(targets)...};
    all.for_each_query([&](auto n, auto i, auto head, auto shared, auto& scores, auto& gains) {
      const std::span<double> pull = grads.row(n, i, head);
      for (int64_t j = 0; j < std::ssize(scores); ++j) {
        const double weight = std::exp(scores[j] - sums.row(n, head, i)[0]);
        const double slope =
            how.scale * weight *
            (gains[j] * dot(pull, all.value.row(n, j, shared)) - dot(pull, outs.row(n, i, head)));
        add(slope, all.key.row(n, j, shared), totals[0].row(n, i, head));
        add(slope, all.query.row(n, i, head), totals[1].row(n, j, shared));
        add(weight * gains[j], pull, totals[2].row(n, j, shared));
      }
    });
    size_t next = 0;
    (cpu().copy(totals[next++].array, targets), ...);
  };
  mock::later(work, arrays.query, arrays.key, arrays.value, arrays.bias, arrays.out,
              arrays.log_sums, given, results.query, results.key, results.value);
}

}  // namespace umiak::cuda::library
