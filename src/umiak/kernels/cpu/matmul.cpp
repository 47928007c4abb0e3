#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(MatmulKernels& /*table*/) {}

}  // namespace umiak::cpu
