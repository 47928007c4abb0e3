#pragma once

#include <functional>
#include <memory>

#include "umiak/kernels/cuda/fused/program.h"
#include "umiak/kernels/gpu_kernels.h"

namespace umiak::cuda::fused {

/// A compiled program.
class Module {
 public:
  virtual ~Module() = default;
  virtual void launch(const Arguments& given) const = 0;
};

// `nvidia/` gives these two on a GPU, and the tests' mock on the host.

bool has_compiler();

/// Null if the compiler or the driver refuses it.
std::shared_ptr<const Module> build(const Program& program);

/// As the kernel does. It remembers modules, and refusals too.
std::function<void()> fuse(std::span<const FusedOp> ops);

}  // namespace umiak::cuda::fused
