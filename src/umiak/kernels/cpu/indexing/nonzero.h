#pragma once

#include "umiak/kernels/sorting.h"

namespace umiak::cpu {

/// Enters `nonzero` and `flat_nonzero`.
void install_nonzero(SortingKernels& table);

}  // namespace umiak::cpu
