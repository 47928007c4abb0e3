#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct RandomKernels {};

}  // namespace umiak
