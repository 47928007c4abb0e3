#pragma once

// The scans that are neither sums nor products.

#include "umiak/kernels/reduction.h"

namespace umiak::cpu {

void arg_scan(Reduction kind, const Array& x, int axis, const Array& out);
void logcumsumexp(const Array& x, int axis, bool reverse, const Array& out);

}  // namespace umiak::cpu
