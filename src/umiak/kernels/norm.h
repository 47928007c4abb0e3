#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct NormKernels {};

}  // namespace umiak
