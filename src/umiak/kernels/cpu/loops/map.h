#pragma once

// The driver of elementwise kernels. Each op has a single loop, over gapless elements of one type.
// Operands that are strided, repeated or of another dtype reach it through small buffers.

#include <array>
#include <initializer_list>

#include "umiak/kernels/cpu/loops/loop.h"
#include "umiak/kernels/elementwise.h"

namespace umiak::cpu {

inline constexpr size_t kMaxMapInputs = 3;
using SpanInputs = std::array<const void*, kMaxMapInputs>;

/// An op's loop. `out` may be one of the inputs.
struct SpanKernel {
  void (*function)(const SpanInputs& inputs, void* out, int64_t length) = nullptr;
  DType result = DType::Bool;
  /// The elements that are worth a thread.
  int64_t grain = 0;
  /// The commonest ops also take whole runs, in which an input may be one element repeated.
  void (*repeating)(const RunStack& runs) = nullptr;
};

struct MapInput {
  const ArrayOrNumber& source;
  /// What the loop reads it as.
  DType dtype;
};

/// Runs `kernel` over inputs that broadcast to the contiguous `out`.
void map(const SpanKernel& kernel, std::initializer_list<MapInput> inputs, const Array& out);

}  // namespace umiak::cpu
