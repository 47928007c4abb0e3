#pragma once

#include "umiak/kernels/cuda/fused/program.h"
#include "umiak/kernels/gpu_kernels.h"

namespace umiak::cuda::fused {

struct Recording {
  Program program;
  Arguments arguments;
  /// The arrays that the arguments point into.
  std::vector<Array> arrays;
};

/// Runs the ops on a backend whose kernels note what they would compute. Gives nothing if an op
/// calls any other kernel, or the arguments lack room.
std::optional<Recording> record(std::span<const FusedOp> ops);

}  // namespace umiak::cuda::fused
