#pragma once

// Connectionist temporal classification of one sequence, in float64 and in log space.

#include <cstdint>
#include <span>
#include <vector>

namespace umiak::host {

/// The alignments of a label with some steps. Their states are the label's symbols, with a blank
/// before, between and after them.
class CtcLattice {
 public:
  /// Each step's row of `scores` has the log-probability of the blank, and then that of each of the
  /// label's symbols. Rows are `stride` apart. Both must outlive this.
  CtcLattice(const double* scores, int64_t steps, int64_t stride, std::span<const int64_t> label,
             int64_t blank);

  /// Minus the logarithm of the alignments' total probability. A label that does not fit in the
  /// steps costs nothing, as trainers rely on Paddle to pass over such samples.
  double cost() const;

  /// Adds `scale` times the cost's gradient to `grad`, which is laid out as the scores are. An
  /// infinite cost has none.
  void differentiate(double scale, double* grad) const;

 private:
  static int64_t column_of(int64_t state) { return state % 2 == 0 ? 0 : (state + 1) / 2; }
  double score(int64_t step, int64_t state) const;

  /// Whether an alignment may reach a state straight from the symbol before it.
  bool skips_to(int64_t state) const;

  /// For each step and state, the log-probability of the beginnings that end there.
  std::vector<double> forward() const;
  double log_total(const std::vector<double>& beginnings) const;

  const double* scores_;
  int64_t steps_;
  int64_t stride_;
  std::span<const int64_t> label_;
  int64_t blank_;
  int64_t states_;
  bool fits_;
};

}  // namespace umiak::host
