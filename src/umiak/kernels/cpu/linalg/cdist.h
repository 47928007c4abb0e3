#pragma once

#include "umiak/kernels/norm.h"

namespace umiak::cpu {

/// Enters `cdist` and `cdist_grad`.
void install_cdist(NormKernels& table);

}  // namespace umiak::cpu
