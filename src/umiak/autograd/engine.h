#pragma once

#include "umiak/dispatch/grad_node.h"

namespace umiak {

/// Adds the gradients of `outputs` to the `grad` of every leaf that they depend on. `seeds` are the
/// outputs' own gradients; those that are undefined or left off are ones.
void backward(TensorList outputs, TensorList seeds = {}, bool retain_graph = false);

struct GradOptions {
  bool retain_graph = false;
  /// Records the gradients' own computation, so that they can be differentiated in turn.
  bool create_graph = false;
  /// Gives an undefined tensor, and no error, for an input that the outputs do not depend on.
  bool allow_unused = false;
  /// Tensors through which no gradient passes.
  TensorList constants;
};

/// The gradients of `outputs` with respect to `inputs`. No tensor's `grad` changes.
Tensors grad(TensorList outputs, TensorList inputs, TensorList seeds = {},
             const GradOptions& options = {});

}  // namespace umiak
