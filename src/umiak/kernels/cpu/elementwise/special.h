#pragma once

#include "umiak/kernels/elementwise.h"

namespace umiak::cpu {

void special(Special function, const Array& x, const Array& y, const Array& out);

}  // namespace umiak::cpu
