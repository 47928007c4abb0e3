#pragma once

#include "umiak/kernels/elementwise.h"

namespace umiak::cuda {

void special(Special function, const Array& x, const Array& y, const Array& out);

}  // namespace umiak::cuda
