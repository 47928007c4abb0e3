#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(RandomKernels& /*table*/) {}

}  // namespace umiak::cpu
