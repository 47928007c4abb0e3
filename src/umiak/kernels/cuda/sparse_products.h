#pragma once

#include "umiak/kernels/sparse.h"

namespace umiak::cuda {

void csr_matmul(const CsrPattern& pattern, const Array& values, const Array& dense,
                const Array& out);
void sampled_matmul(const CsrPattern& pattern, const Array& x, const Array& y, const Array& out);

}  // namespace umiak::cuda
