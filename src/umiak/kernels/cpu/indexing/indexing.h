#pragma once

#include "umiak/kernels/indexing.h"

namespace umiak::cpu {

void install_gather(IndexingKernels& table);
void install_scatter(IndexingKernels& table);

}  // namespace umiak::cpu
