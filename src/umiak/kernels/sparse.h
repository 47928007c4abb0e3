#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct SparseKernels {};

}  // namespace umiak
