#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(IndexingKernels& /*table*/) {}

}  // namespace umiak::cpu
