#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct IndexingKernels {};

}  // namespace umiak
