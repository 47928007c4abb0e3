#pragma once

// Routing tokens in a mixture of experts.

#include "umiak/dispatch/tensor.h"

namespace umiak {

struct Routed {
  /// How many tokens each expert keeps, as int64.
  Tensor counts;
  Tensor choices;
};

/// Each expert keeps the first `capacity` of the choices that name it, in row-major order. The
/// others become -1, which names no expert. The int64 `taken` has, for each expert, how many came
/// before these.
Routed limit_by_capacity(const Tensor& choices, int64_t experts, int64_t capacity,
                         const Tensor& taken = {});

}  // namespace umiak
