#pragma once

#include <cublas_v2.h>

#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/nvidia/plans.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda {

template <>
void require(cublasStatus_t status);

struct Cublas {
  /// What NVIDIA advises for Hopper.
  static constexpr size_t kWorkspace = size_t{32} << 20;

  Cublas();

  Array workspace = room_for<std::byte>(kWorkspace);
  cublasHandle_t handle = nullptr;
};

}  // namespace umiak::cuda
