#pragma once

#include "umiak/dispatch/fields.h"
#include "umiak/kernels/optimizer.h"
#include "umiak/ops/operand.h"

namespace umiak {

UMIAK_FIELDS_OF(Momentum, mu, nesterov)
UMIAK_FIELDS_OF(Adagrad, epsilon)
UMIAK_FIELDS_OF(RmsProp, rho, epsilon, momentum, centered)
UMIAK_FIELDS_OF(Adam, beta1, beta2, epsilon, weight_decay, amsgrad, lazy, early_epsilon)

class EmbeddingTable;

/// One step on one parameter. Kernels' `Update` gives the gradient that the rule sees.
struct Step {
  UpdateRule rule;
  Tensor param;
  /// Dense or SelectedRows.
  Tensor grad;
  Operand learning_rate = 0;
  /// The rule's state, in the parameter's compute dtype. For Adam, the powers of the two betas
  /// follow, and the step advances them.
  Tensors state;
  Operand grad_scale = 1;
  double l1 = 0;
  double l2 = 0;
  /// If defined, float32 weights that the rule updates and a 16-bit parameter is rounded from.
  Tensor master;
  /// If set, a 16-bit parameter without those is rounded stochastically, by this table's ids.
  std::shared_ptr<EmbeddingTable> table;
};

/// Updates the parameter and its state in place. Lazy Adam touches only the rows of a sparse
/// gradient, and so do SGD and Adagrad without an l1 or l2 term.
void optimize(const Step& step);

/// Adagrad with one moment for each row of a matrix: the sum of the means of its squared gradients.
/// That is the step's state, and has one column. Only the rows of a sparse gradient are touched.
void optimize_by_row(const Step& step);

// Clipping merges SelectedRows first, since the bounds hold for the sum of a row's slots.

Tensor clip_by_value(const Tensor& grad, double min, double max);

/// Scaled down, if need be, so that its 2-norm is at most `max_norm`.
Tensor clip_by_norm(const Tensor& grad, double max_norm);

/// All scaled by one factor, so that the 2-norm of all their elements is at most `max_norm`.
Tensors clip_by_global_norm(TensorList grads, double max_norm);

}  // namespace umiak
