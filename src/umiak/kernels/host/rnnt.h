#pragma once

// The transducer's loss (Graves, 2012) of one sequence, in float64 and in log space.

#include <cstdint>
#include <vector>

namespace umiak::host {

/// The paths through a grid of steps by symbols emitted so far. A blank moves on to the next step,
/// and the label's next symbol to the next column. A last blank ends each path.
class RnntLattice {
 public:
  /// Each cell of `scores` has the log-probabilities of those two moves, and the steps' rows are
  /// `stride` apart. They must outlive this. There is at least one step.
  RnntLattice(const double* scores, int64_t steps, int64_t symbols, int64_t stride)
      : scores_(scores), steps_(steps), columns_(symbols + 1), stride_(stride) {}

  /// Minus the logarithm of the paths' total probability.
  double cost() const;

  /// Adds `scale` times the cost's gradient to `grad`, which is laid out as the scores are. That of
  /// the symbols is also multiplied by `emphasis`. An infinite cost has none.
  void differentiate(double scale, double emphasis, double* grad) const;

 private:
  int64_t blank_at(int64_t step, int64_t column) const { return step * stride_ + 2 * column; }
  int64_t symbol_at(int64_t step, int64_t column) const { return blank_at(step, column) + 1; }

  /// For each cell, the log-probability of the beginnings that reach it.
  std::vector<double> forward() const;
  double log_total(const std::vector<double>& beginnings) const;

  const double* scores_;
  int64_t steps_;
  int64_t columns_;
  int64_t stride_;
};

}  // namespace umiak::host
