#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct OptimizerKernels {};

}  // namespace umiak
