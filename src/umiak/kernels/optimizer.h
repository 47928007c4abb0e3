#pragma once

#include <array>
#include <variant>

#include "umiak/kernels/kernel.h"

namespace umiak {

// Each rule names the state that it takes, in order.

struct Sgd {};

/// velocity.
struct Momentum {
  double mu = 0.9;
  bool nesterov = false;
};

/// moment.
struct Adagrad {
  double epsilon = 1e-6;
};

/// mean square, momentum and, if centered, mean gradient.
struct RmsProp {
  double rho = 0.95;
  double epsilon = 1e-6;
  double momentum = 0;
  bool centered = false;
};

/// first moment, second moment and, for AMSGrad, the largest second moment so far.
struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// AdamW's decay, which does not pass through the moments.
  double weight_decay = 0;
  bool amsgrad = false;
  /// Leaves alone the rows that a sparse gradient lacks.
  bool lazy = false;
  /// The betas to the power of the step's number.
  double beta1_power = 0;
  double beta2_power = 0;
};

using UpdateRule = std::variant<Sgd, Momentum, Adagrad, RmsProp, Adam>;

/// One step on one parameter. The rule sees `grad * grad_scale + l2 * param + l1 * sign(param)`.
/// All arrays are contiguous and apart from each other, and all but `param` have its compute dtype.
struct Update {
  UpdateRule rule;
  double learning_rate = 0;
  double grad_scale = 1;
  double l1 = 0;
  double l2 = 0;
  Array param;
  /// If it has data, the precise weights that the rule updates and `param` is rounded from.
  Array master;
  std::array<Array, 3> state;
  Array grad;
  /// If it has data, `grad` is the value of SelectedRows with these rows, which lie in the table.
  Array rows;
  /// Whether rows that a sparse gradient lacks are updated too, with a gradient of zero.
  bool every_row = false;
};

struct OptimizerKernels {
  /// Merges a sparse gradient and updates the parameter and its state, in one pass.
  Kernel<void(const Update& update)> optimize{"optimize"};
};

}  // namespace umiak
