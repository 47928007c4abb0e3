#pragma once

#include <cudnn.h>

#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda {

template <>
inline void require(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw_from("cuDNN", cudnnGetErrorString(status));
}

struct Cudnn {
  Cudnn() {
    succeed(cudnnCreate, &handle);
    succeed(cudnnSetStream, handle, current_stream());
  }

  cudnnHandle_t handle = nullptr;
};

}  // namespace umiak::cuda
