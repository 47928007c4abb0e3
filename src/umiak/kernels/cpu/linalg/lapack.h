#pragma once

#include "umiak/kernels/lapack.h"

namespace umiak::cpu {

/// OpenBLAS's routines.
const Lapack& lapack();

}  // namespace umiak::cpu
