#pragma once

// The inner loops of copies, for kernels that walk their arrays themselves.

#include "umiak/core/element.h"
#include "umiak/kernels/cpu/loops/loop.h"

namespace umiak::cpu {

/// Copies operand 1 to operand 0, which does not overlap it.
using Mover = void (*)(const RunStack& runs);

/// The mover that turns elements of `from` into elements of `to`.
Mover mover_for(DType to, DType from);

/// Sets `bytes` bytes to repeats of `pattern` without reading them into the caches. Both ends lie
/// on cache lines.
void stream_fill(std::byte* out, int64_t bytes, uint64_t pattern);

/// A mover, inlined so that it takes on the instruction set of its caller.
template <class To, class From>
[[gnu::always_inline]] inline void convert_runs(const RunStack& runs) {
  const int64_t length = runs.length;
  const int64_t out_step = runs.step[0];
  const int64_t step = runs.step[1];
  for (int64_t row = 0; row < runs.count; ++row) {
    To* __restrict out = runs.row<To>(0, row);
    const From* __restrict x = runs.row<From>(1, row);
    if (out_step == 1 && step == 1) {
      for (int64_t i = 0; i < length; ++i) out[i] = convert<To>(x[i]);
    } else {
      // Not unrolled, its speed would depend on where in a cache line the code happens to lie.
#pragma GCC unroll 4
      for (int64_t i = 0; i < length; ++i) out[i * out_step] = convert<To>(x[i * step]);
    }
  }
}

/// `convert_runs` for the baseline instruction set.
Mover plain_converter(DType to, DType from);

}  // namespace umiak::cpu
