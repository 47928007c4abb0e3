#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// What lies beyond an edge: a number, the mirror image without the edge itself, the edge's
/// element, or the other end.
enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular };

inline std::string_view name_of(PadMode which) {
  return std::array{"constant", "reflect", "replicate", "circular"}[static_cast<size_t>(which)];
}

/// A copy of `x` with `before[i]` and `after[i]` more positions on axis i. Both have x's rank. A
/// negative amount takes positions away.
Tensor pad(const Tensor& x, const Dims& before, const Dims& after, PadMode mode = PadMode::Constant,
           const Scalar& value = 0);

}  // namespace umiak
