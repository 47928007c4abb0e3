#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct ElementwiseKernels {};

}  // namespace umiak
