#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct SoftmaxKernels {};

}  // namespace umiak
