#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct MatmulKernels {};

}  // namespace umiak
