#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include "umiak/core/dtype.h"

namespace umiak::cuda {

/// Throws unless the call succeeded.
void require(cudaError_t status);

/// For a floating or complex dtype.
inline cudaDataType data_type(DType dtype) {
  constexpr std::array kTypes{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                              CUDA_R_64F, CUDA_C_32F,  CUDA_C_64F};
  return kTypes[static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16)];
}

}  // namespace umiak::cuda
