#pragma once

#include "umiak/core/array.h"

namespace umiak::cuda::library {

/// `Lapack::trsm`, which is cuBLAS's and not cuSOLVER's.
void solve_triangles(const Array& a, const Array& b, bool upper, bool unit_diagonal);

}  // namespace umiak::cuda::library
