#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(SoftmaxKernels& /*table*/) {}

}  // namespace umiak::cpu
