#pragma once

#include "umiak/graph/operator_context.h"

namespace umiak::operators {

/// The whole numbers to which an operator rounds. A value as large as its scale goes to `high`.
struct Levels {
  double low;
  double high;
  /// Otherwise halves go away from zero.
  bool ties_to_even;
};

Levels levels_of(const OperatorContext& op);

/// Finite numbers rounded to whole ones, with halves away from zero.
Tensor round_outward(const Tensor& x);

/// A scale up to this counts as zero.
inline constexpr float kLeastScale = 1e-30F;

}  // namespace umiak::operators
