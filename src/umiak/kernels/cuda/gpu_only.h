#pragma once

#include "umiak/kernels/gpu_kernels.h"

namespace umiak::cuda {

void max_pool_grad(const Array& grad, const Array& positions, std::span<const Intervals> axes,
                   const Array& out);
SelectedRows pool_rows(const SelectedRows& x);
const TableKernels& tables();

}  // namespace umiak::cuda
