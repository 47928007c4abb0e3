#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {

// kernels/backend.cpp adds `eig`, which runs on the host.
void install(LinalgKernels& table) { Lapack::install<library::lapack>(table); }

}  // namespace umiak::cuda
