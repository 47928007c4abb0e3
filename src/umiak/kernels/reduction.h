#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct ReductionKernels {};

}  // namespace umiak
