#pragma once

// Calling NVIDIA's libraries, each of whose statuses is zero for success.

#include <cuda_runtime_api.h>
#include <library_types.h>

#include "umiak/core/dtype.h"
#include "umiak/kernels/cuda/driver.h"

namespace umiak::cuda {

/// Also makes the open GPU this thread's.
cudaStream_t current_stream();

/// A library's handles, plans and code lie outside the pool, and one that lacks room for them may
/// give any status. So its error is a MemoryError whenever the card is nearly full.
[[noreturn]] void throw_from(std::string_view library, std::string_view what);
bool is_card_full();

/// Makes the call, and again if the pool can give back room that it may have lacked.
template <class Call>
auto status_of(const Call& call) {
  const auto status = call();
  if (static_cast<int>(status) == 0 || !is_card_full()) return status;
  driver::release_cache();
  return call();
}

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
