#pragma once

#include <array>
#include <variant>

#include "umiak/core/portable.h"
#include "umiak/kernels/kernel.h"

namespace umiak {

struct ComputedRows;
struct RowRounding;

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
  /// Adds epsilon to the root of the second moment before its bias is corrected, as Paddle 1.x
  /// does.
  bool early_epsilon = false;
};

using UpdateRule = std::variant<Sgd, Momentum, Adagrad, RmsProp, Adam>;

/// One step on one parameter. The rule sees `grad * grad_scale + l2 * param + l1 * sign(param)`.
/// The arrays from `param` on are contiguous and apart, and the values after it have its compute
/// dtype.
struct Update {
  UpdateRule rule;
  /// These four have one element of any real dtype, and may lie on the CPU whatever the backend, so
  /// that neither side has to wait for the other.
  Array learning_rate;
  Array grad_scale;
  /// Adam's betas to the power of the step's number, which the kernel advances.
  std::array<Array, 2> powers;
  double l1 = 0;
  double l2 = 0;
  Array param;
  /// If it has data, the precise weights that the rule updates and `param` is rounded from.
  Array master;
  std::array<Array, 3> state;
  Array grad;
  /// If it has data, `grad` is the value of SelectedRows with these rows, which lie in the table.
  Array rows;
  /// If set, which it is only on the CPU, it gives that value, and `grad` has no data.
  const ComputedRows* computed_grad = nullptr;
  /// Whether rows that a sparse gradient lacks are updated too, with a gradient of zero.
  bool every_row = false;
  /// If set, `param` is a 16-bit matrix without master weights, and is rounded by chance.
  const RowRounding* rounding = nullptr;
};

/// Adam with its bias corrections folded into the rate and epsilon, and the rate into the decay.
template <class T>
struct CorrectedAdam {
  UMIAK_PORTABLE CorrectedAdam(const Adam& rule, T given_rate, T beta1_power, T beta2_power) {
    const T correction = math::sqrt(1 - beta2_power);
    rate = given_rate * (correction / (1 - beta1_power));
    epsilon = static_cast<T>(rule.epsilon) * (rule.early_epsilon ? 1 : correction);
    decay = static_cast<T>(rule.weight_decay) * given_rate;
  }

  T rate;
  T epsilon;
  T decay;
};

struct OptimizerKernels {
  /// Merges a sparse gradient and updates the parameter and its state, in one pass.
  Kernel<void(const Update& update)> optimize{"optimize"};
};

}  // namespace umiak
