#pragma once

#include "umiak/ops/operand.h"

namespace umiak {

/// The area under each interval between neighbours of `y` along `axis`, by the trapezoid rule. They
/// lie at `x`, which is a vector or has y's rank, or else `dx` apart, by default 1.
Tensor trapezoid_areas(const Check& check, const Tensor& y, const std::optional<Tensor>& x,
                       const std::optional<Operand>& dx, int64_t axis);

}  // namespace umiak
