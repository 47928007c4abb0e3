#include "umiak/kernels/host/ctc.h"

#include <algorithm>
#include <cmath>

#include "umiak/kernels/host/log_space.h"
#include "umiak/kernels/softmax.h"

namespace umiak::host {
namespace {

/// A symbol takes a step, and so does the blank between two that are equal.
int64_t fewest_steps(std::span<const int64_t> label) {
  int64_t steps = std::ssize(label);
  for (size_t i = 1; i < label.size(); ++i) steps += label[i] == label[i - 1] ? 1 : 0;
  return steps;
}

}  // namespace

CtcLattice::CtcLattice(const double* scores, int64_t steps, int64_t stride,
                       std::span<const int64_t> label, int64_t blank)
    : scores_(scores),
      steps_(steps),
      stride_(stride),
      label_(label),
      blank_(blank),
      states_(2 * std::ssize(label) + 1),
      fits_(steps > 0 && steps >= fewest_steps(label)) {}

double CtcLattice::score(int64_t step, int64_t state) const {
  const double value = scores_[step * stride_ + column_of(state)];
  // A log-softmax stops there for a masked class, and float32 rounds that to either side.
  if (value <= kLowestLogSoftmax / 2) return kNever;
  return value;
}

bool CtcLattice::skips_to(int64_t state) const {
  if (state % 2 == 0 || state < 3 || state >= states_) return false;
  const int64_t* symbol = label_.data() + state / 2;
  return symbol[0] != symbol[-1] && symbol[0] != blank_;
}

std::vector<double> CtcLattice::forward() const {
  std::vector<double> beginnings(static_cast<size_t>(steps_ * states_), kNever);
  double* row = beginnings.data();
  for (int64_t state = 0; state < std::min<int64_t>(2, states_); ++state) {
    row[state] = score(0, state);
  }
  for (int64_t step = 1; step < steps_; ++step, row += states_) {
    for (int64_t state = 0; state < states_; ++state) {
      row[states_ + state] =
          score(step, state) + log_add(row[state], state > 0 ? row[state - 1] : kNever,
                                       skips_to(state) ? row[state - 2] : kNever);
    }
  }
  return beginnings;
}

double CtcLattice::log_total(const std::vector<double>& beginnings) const {
  return log_add(beginnings.back(), states_ > 1 ? beginnings.end()[-2] : kNever, kNever);
}

double CtcLattice::cost() const { return fits_ ? -log_total(forward()) : 0; }

// The gradient of a score is minus the share of the total probability that passes through it.
void CtcLattice::differentiate(double scale, double* grad) const {
  if (!fits_) return;
  const std::vector<double> beginnings = forward();
  const double total = log_total(beginnings);
  if (total == kNever) return;
  // The log-probability of the steps after this one, from each state. Two more stay out of reach.
  std::vector<double> endings(static_cast<size_t>(states_ + 2), kNever);
  double* rest = endings.data();
  std::fill(rest + std::max<int64_t>(0, states_ - 2), rest + states_, 0);
  for (int64_t step = steps_ - 1; step >= 0; --step) {
    for (int64_t state = 0; state < states_; ++state) {
      const double through = beginnings.data()[step * states_ + state] + rest[state];
      grad[step * stride_ + column_of(state)] -= scale * std::exp(through - total);
      rest[state] += score(step, state);
    }
    for (int64_t state = 0; state < states_; ++state) {
      rest[state] =
          log_add(rest[state], rest[state + 1], skips_to(state + 2) ? rest[state + 2] : kNever);
    }
  }
}

}  // namespace umiak::host
