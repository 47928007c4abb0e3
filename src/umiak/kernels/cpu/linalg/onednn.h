#pragma once

// The door to oneDNN's primitives, for versions 2 and 3.

#include "umiak/kernels/convolution.h"

namespace umiak::cpu {

/// Holds oneDNN to `thread_count()` threads for a scope. It would otherwise size its team by this
/// thread's OpenMP setting, and in a forked child wait for workers that are gone.
class OneDnnTeam {
 public:
  OneDnnTeam();
  OneDnnTeam(const OneDnnTeam&) = delete;
  OneDnnTeam& operator=(const OneDnnTeam&) = delete;
  ~OneDnnTeam();

 private:
  int before_;
};

// These return false, and write nothing, where oneDNN has no quick way for bfloat16 operands.

/// The `convolve` kernel for contiguous arrays of float32 or bfloat16 that are not empty.
bool onednn_convolve(const Convolution& how, const std::array<Array, 3>& arrays, const Array* bias);

/// The `matmul` kernel for bfloat16 arrays that are not empty.
bool onednn_matmul(const Array& x, const Array& y, const Array* bias, const Array& out);

}  // namespace umiak::cpu
