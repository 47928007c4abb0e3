#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(OptimizerKernels& /*table*/) {}

}  // namespace umiak::cpu
