#pragma once

// Calling NVIDIA's libraries, each of whose statuses is zero for success.

#include <cuda_runtime_api.h>
#include <library_types.h>

#include "umiak/core/dtype.h"
#include "umiak/kernels/cuda/full_card.h"

namespace umiak::cuda {

/// Also makes the open GPU this thread's.
cudaStream_t current_stream();

/// For a floating or complex dtype.
inline cudaDataType data_type(DType dtype) {
  constexpr std::array kTypes{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                              CUDA_R_64F, CUDA_C_32F,  CUDA_C_64F};
  return kTypes[static_cast<size_t>(dtype) - static_cast<size_t>(DType::Float16)];
}

/// Throws unless the call succeeded. Each library's file says how for its own statuses.
template <class Status>
void require(Status status);
template <>
void require(cudaError_t status);

/// Throws unless `function(arguments...)` succeeds.
template <class Function, class... Arguments>
void succeed(const Function& function, const Arguments&... arguments) {
  require(status_of([&] { return function(arguments...); }));
}

}  // namespace umiak::cuda
