#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(SparseKernels& /*table*/) {}

}  // namespace umiak::cpu
