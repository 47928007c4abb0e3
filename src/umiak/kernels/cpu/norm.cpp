#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(NormKernels& /*table*/) {}

}  // namespace umiak::cpu
