#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(ReductionKernels& /*table*/) {}

}  // namespace umiak::cpu
