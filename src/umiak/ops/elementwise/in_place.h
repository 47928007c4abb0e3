#pragma once

// Paddle's functions whose names end in an underscore. Each returns its target.

#include "umiak/core/function_ref.h"
#include "umiak/ops/operand.h"

namespace umiak {

/// Writes `function(target, other)` over `target`, in one recorded step. The result must have the
/// target's shape, and a dtype of no higher kind. Errors carry the name `op`.
Tensor update_in_place(std::string_view op, const Tensor& target, const Operand& other,
                       FunctionRef<Tensor(const Tensor&, const Operand&)> function);

/// Writes `source` over `target`. A leaf that needs its gradient takes just the values.
Tensor copy_in_place(const Tensor& target, const Tensor& source);

}  // namespace umiak
