#pragma once

#include "umiak/kernels/sparse.h"

namespace umiak::cpu {

/// Enters SpMM and SDDMM in the table.
void install_products(SparseKernels& table);

}  // namespace umiak::cpu
