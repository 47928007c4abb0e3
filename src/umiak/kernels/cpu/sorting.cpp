#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(SortingKernels& /*table*/) {}

}  // namespace umiak::cpu
