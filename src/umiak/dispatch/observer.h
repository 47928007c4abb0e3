#pragma once

// Shows results as they are made, for `FLAGS_check_nan_inf` and `amp.debugging`.

#include <atomic>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// What a user's call, a program's operation or a gradient rule gave. Some may be undefined.
struct Observation {
  std::string_view op;
  TensorList results;
  /// For an operation, where it was built.
  std::string_view origin = {};
  /// For a gradient rule, its node.
  const GradNode* node = nullptr;
};

/// Null unless somebody observes. It is called on the thread that computed, and may throw.
inline std::atomic<void (*)(const Observation&)> observer;

}  // namespace umiak
