#include "umiak/kernels/host/crf.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace umiak::host {
namespace {

/// Writes the exponentials of `logs` less their maximum, and returns that.
double exponentiate(const double* logs, std::vector<double>& out) {
  const double highest = *std::max_element(logs, logs + out.size());
  for (size_t i = 0; i < out.size(); ++i) out[i] = std::exp(logs[i] - highest);
  return highest;
}

/// For each tag, the best score that one move from `before` reaches.
#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
void best_moves(const double* before, const double* moves, int64_t tags, double* best) {
  constexpr int64_t kRun = 16;
  const auto run = [&](int64_t first, auto width) __attribute__((always_inline)) {
    std::array<double, kRun> found;
    found.fill(-std::numeric_limits<double>::infinity());
    for (int64_t from = 0; from < tags; ++from) {
#pragma omp simd simdlen(kRun)
      for (int64_t to = 0; to < int64_t{width}; ++to) {
        const double score = before[from] + moves[from * tags + first + to];
        found.data()[to] = score > found.data()[to] ? score : found.data()[to];
      }
    }
    std::copy_n(found.data(), int64_t{width}, best + first);
  };
  if (tags < kRun) return run(0, tags);
  // A run of a fixed width stays in registers. The last one overlaps the one before.
  for (int64_t first = 0; first < tags; first += kRun) {
    run(std::min(first, tags - kRun), std::integral_constant<int64_t, kRun>());
  }
}

}  // namespace

Crf::Crf(const double* weights, int64_t tags)
    : weights_(weights),
      tags_(tags),
      factors_(static_cast<size_t>(tags * tags)),
      transposed_(factors_),
      highest_(exponentiate(moves_from(0), factors_)) {
  for (int64_t i = 0; i < tags * tags; ++i) {
    transposed_.data()[i % tags * tags + i / tags] = factors_.data()[i];
  }
}

std::vector<double> Crf::sweep(const double* emissions, int64_t steps, bool backward) const {
  std::vector<double> logs(emissions, emissions + steps * tags_);
  std::vector<double> shares(static_cast<size_t>(tags_));
  std::vector<double> totals(shares);
  const double* factors = (backward ? transposed_ : factors_).data();
  double* row = logs.data() + (backward ? (steps - 1) * tags_ : 0);
  for (int64_t tag = 0; tag < tags_; ++tag) row[tag] += weights_[(backward ? tags_ : 0) + tag];
  for (int64_t step = 1; step < steps; ++step) {
    const double shift = exponentiate(row, shares) + highest_;
    std::ranges::fill(totals, 0);
    double* total = totals.data();
    for (int64_t from = 0; from < tags_; ++from) {
      const double share = shares.data()[from];
#pragma omp simd
      for (int64_t to = 0; to < tags_; ++to) total[to] += share * factors[from * tags_ + to];
    }
    row += backward ? -tags_ : tags_;
    for (int64_t tag = 0; tag < tags_; ++tag) row[tag] += shift + std::log(total[tag]);
  }
  return logs;
}

double Crf::log_total(const std::vector<double>& forward) const {
  std::vector<double> ends(forward.end() - tags_, forward.end());
  for (int64_t tag = 0; tag < tags_; ++tag) ends.data()[tag] += weights_[tags_ + tag];
  const double shift = exponentiate(ends.data(), ends);
  double total = 0;
  for (const double share : ends) total += share;
  return shift + std::log(total);
}

double Crf::cost(const double* emissions, std::span<const int64_t> path) const {
  const int64_t* tag = path.data();
  double score = weights_[path.front()] + weights_[tags_ + path.back()];
  for (int64_t step = 0; step < std::ssize(path); ++step) {
    score += emissions[step * tags_ + tag[step]];
    if (step > 0) score += moves_from(tag[step - 1])[tag[step]];
  }
  return log_total(sweep(emissions, std::ssize(path), false)) - score;
}

// The gradient of a score is how often all paths use it, on average, less how often this one does.
void Crf::differentiate(const double* emissions, std::span<const int64_t> path, double scale,
                        double* emissions_grad, double* weights_grad) const {
  const int64_t steps = std::ssize(path);
  const std::vector<double> forward = sweep(emissions, steps, false);
  const std::vector<double> backward = sweep(emissions, steps, true);
  const double total = log_total(forward);
  std::vector<double> sources(static_cast<size_t>(tags_));
  std::vector<double> targets(sources);
  double* moves_grad = weights_grad + 2 * tags_;
  for (int64_t step = 0; step < steps; ++step) {
    const int64_t first = step * tags_;
    for (int64_t i = first; i < first + tags_; ++i) {
      const double through = forward.data()[i] + backward.data()[i] - total;
      emissions_grad[i] = std::isinf(through) ? 0 : scale * std::exp(through - emissions[i]);
    }
    emissions_grad[first + path.data()[step]] -= scale;
    if (step == 0) continue;
    const double shift = exponentiate(forward.data() + first - tags_, sources) +
                         exponentiate(backward.data() + first, targets) + highest_;
    const double gain = scale * std::exp(shift - total);
    const double* target = targets.data();
    for (int64_t from = 0; from < tags_; ++from) {
      const double source = gain * sources.data()[from];
      const double* factor = factors_.data() + from * tags_;
#pragma omp simd
      for (int64_t to = 0; to < tags_; ++to) {
        moves_grad[from * tags_ + to] += source * factor[to] * target[to];
      }
    }
    moves_grad[path.data()[step - 1] * tags_ + path.data()[step]] -= scale;
  }
  for (int64_t tag = 0; tag < tags_; ++tag) {
    weights_grad[tag] += emissions_grad[tag];
    weights_grad[tags_ + tag] += emissions_grad[(steps - 1) * tags_ + tag];
  }
}

// Only the best scores are kept on the way forward. The way back finds the move to each again.
void Viterbi::decode(const double* emissions, std::span<int64_t> path) const {
  const int64_t steps = std::ssize(path);
  const double* moves = weights + 2 * tags;
  std::vector<double> scores(static_cast<size_t>(steps * tags));
  std::copy_n(weights, tags, scores.data());
  for (int64_t step = 0; step < steps; ++step) {
    double* best = scores.data() + step * tags;
    if (step > 0) best_moves(best - tags, moves, tags, best);
    for (int64_t tag = 0; tag < tags; ++tag) best[tag] += emissions[step * tags + tag];
  }
  for (int64_t step = steps - 1; step >= 0; --step) {
    double* onward = scores.data() + step * tags;
    for (int64_t tag = 0; tag < tags; ++tag) {
      onward[tag] +=
          step + 1 == steps ? weights[tags + tag] : moves[tag * tags + path.data()[step + 1]];
    }
    path.data()[step] = std::max_element(onward, onward + tags) - onward;
  }
}

}  // namespace umiak::host
