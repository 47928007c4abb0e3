#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct SortingKernels {};

}  // namespace umiak
