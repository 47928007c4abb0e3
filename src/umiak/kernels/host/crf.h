#pragma once

// A linear-chain conditional random field over one sequence, in float64.

#include <cstdint>
#include <span>
#include <vector>

namespace umiak::host {

/// A path scores its tags' emissions, its moves, and its first and last tag. Emissions are
/// [steps, tags], with at least one step.
class Crf {
 public:
  /// `weights` is [2 + tags, tags]: the scores of starting and of ending with each tag, and then of
  /// moving from each to each. It must outlive this.
  Crf(const double* weights, int64_t tags);

  /// Minus the logarithm of the path's probability.
  double cost(const double* emissions, std::span<const int64_t> path) const;

  /// Writes `scale` times the cost's gradient for the emissions, and adds that for the weights.
  void differentiate(const double* emissions, std::span<const int64_t> path, double scale,
                     double* emissions_grad, double* weights_grad) const;

 private:
  const double* moves_from(int64_t tag) const { return weights_ + (2 + tag) * tags_; }

  /// For each step and tag, the logarithm of the total weight of the paths' beginnings that end
  /// there; or with `backward`, of their ends that begin there. Both count that step's emission.
  std::vector<double> sweep(const double* emissions, int64_t steps, bool backward) const;
  double log_total(const std::vector<double>& forward) const;

  const double* weights_;
  int64_t tags_;
  /// The exponentials of the moves less `highest_`, by source and then by target.
  std::vector<double> factors_;
  std::vector<double> transposed_;
  double highest_;
};

/// Finds the best paths through such a field.
struct Viterbi {
  /// Of equal paths, the lowest tags win.
  void decode(const double* emissions, std::span<int64_t> path) const;

  const double* weights;
  int64_t tags;
};

}  // namespace umiak::host
