#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(ElementwiseKernels& /*table*/) {}

}  // namespace umiak::cpu
