#pragma once

#include "umiak/ops/sparse/optimizer.h"

namespace umiak {

/// Applies one rule to some parameters, and keeps its state. Python's optimizers keep their own.
class Optimizer {
 public:
  /// The parameters are float32 or float64, and from now on collect their gradients.
  Optimizer(const UpdateRule& rule, TensorList parameters, double learning_rate);

  /// Updates each parameter that has a gradient, dense or sparse, and clears that.
  void step();

  void set_learning_rate(double rate) { learning_rate_ = rate; }

 private:
  std::vector<Step> steps_;
  double learning_rate_;
};

}  // namespace umiak
