#pragma once

// Rarely used functions of one element or two. Those with real values turn integers into float32.

#include "umiak/kernels/special.h"
#include "umiak/ops/operand.h"

namespace umiak {

Tensor special(Special function, const Tensor& x);

/// After broadcasting and type promotion.
Tensor special(Special function, const Operand& x, const Operand& y);

/// `log(x / (1 - x))`, with `x` held at least `margin` from 0 and 1 if that is positive.
Tensor logit(const Tensor& x, double margin);

}  // namespace umiak
