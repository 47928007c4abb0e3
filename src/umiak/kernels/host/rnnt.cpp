#include "umiak/kernels/host/rnnt.h"

#include "umiak/kernels/host/log_space.h"

namespace umiak::host {

std::vector<double> RnntLattice::forward() const {
  std::vector<double> beginnings(static_cast<size_t>(steps_ * columns_), 0);
  double* cell = beginnings.data();
  for (int64_t step = 0; step < steps_; ++step) {
    for (int64_t column = 0; column < columns_; ++column, ++cell) {
      if (step == 0 && column == 0) continue;
      *cell = log_add(step > 0 ? cell[-columns_] + scores_[blank_at(step - 1, column)] : kNever,
                      column > 0 ? cell[-1] + scores_[symbol_at(step, column - 1)] : kNever);
    }
  }
  return beginnings;
}

double RnntLattice::log_total(const std::vector<double>& beginnings) const {
  return beginnings.back() + scores_[blank_at(steps_ - 1, columns_ - 1)];
}

double RnntLattice::cost() const { return -log_total(forward()); }

// The gradient of a move's score is minus the share of the total probability that takes it.
void RnntLattice::differentiate(double scale, double emphasis, double* grad) const {
  const std::vector<double> beginnings = forward();
  const double total = log_total(beginnings);
  if (total == kNever) return;
  // The log-probability of the rest of a path, from each column of the row that was passed last.
  std::vector<double> endings(static_cast<size_t>(columns_), kNever);
  endings.back() = 0;
  double* rest = endings.data();
  for (int64_t step = steps_ - 1; step >= 0; --step) {
    for (int64_t column = columns_ - 1; column >= 0; --column) {
      const double by_blank = scores_[blank_at(step, column)] + rest[column];
      const double by_symbol =
          column + 1 < columns_ ? scores_[symbol_at(step, column)] + rest[column + 1] : kNever;
      const double share = beginnings.data()[step * columns_ + column] - total;
      grad[blank_at(step, column)] -= scale * std::exp(share + by_blank);
      grad[symbol_at(step, column)] -= scale * emphasis * std::exp(share + by_symbol);
      rest[column] = log_add(by_blank, by_symbol);
    }
  }
}

}  // namespace umiak::host
