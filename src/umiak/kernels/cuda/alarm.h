#pragma once

// A kernel cannot throw. It leaves a record of bad data and skips it, and the host throws when it
// next waits for the GPU.

#include <algorithm>
#include <array>

#include "umiak/core/error.h"
#include "umiak/kernels/cuda/launch.h"

namespace umiak::cuda {

struct Fault {
  /// Runs on the host, and throws.
  using Describe = void (*)(const Check& check, const Fault& fault);

  std::array<char, 40> op{};
  ErrorKind kind = ErrorKind::Value;
  std::array<int64_t, 4> numbers{};
  double real = 0;
  Describe describe = nullptr;
};

/// Room for one fault, in pinned memory, and a word on the GPU that its finder claims.
struct FaultSlot {
  Fault* fault;
  std::byte* word;
  /// The word, as kernels reach it.
  int* claimed;
};

/// This thread's.
FaultSlot fault_slot();

/// Throws what the kernels of this thread, or of one that has ended, have met so far.
void throw_fault();

class Alarm {
 public:
  Alarm(std::string_view op, ErrorKind kind, Fault::Describe describe)
      : slot_(fault_slot()), kind_(kind), describe_(describe) {
    std::copy_n(op.begin(), std::min(op.size(), op_.size() - 1), op_.begin());
  }

  /// Only the first since the host last looked is kept.
  UMIAK_DEVICE void raise(const std::array<int64_t, 4>& numbers, double real = 0) const {
    if (!claim(slot_.claimed)) return;
    *slot_.fault = {op_, kind_, numbers, real, nullptr};
    publish();
    slot_.fault->describe = describe_;
  }

 private:
  FaultSlot slot_;
  decltype(Fault::op) op_{};
  ErrorKind kind_;
  Fault::Describe describe_;
};

}  // namespace umiak::cuda
