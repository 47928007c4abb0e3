#pragma once

#include <utility>

namespace umiak {

class Recorder;

/// What each thread decides for itself about the ops that it calls.
struct Mode {
  bool grad_enabled = true;

  /// If set, ops go into a program and do not run.
  Recorder* recorder = nullptr;
};

inline Mode& mode() {
  constinit thread_local Mode current;
  return current;
}

inline bool grad_enabled() { return mode().grad_enabled; }

/// Changes this thread's mode until the end of the scope.
class ModeGuard {
 public:
  explicit ModeGuard(Mode next) : before_(std::exchange(mode(), next)) {}
  ModeGuard(const ModeGuard&) = delete;
  ModeGuard& operator=(const ModeGuard&) = delete;
  ~ModeGuard() { mode() = before_; }

 private:
  Mode before_;
};

/// Records no gradients until the end of the scope.
class NoGrad : ModeGuard {
 public:
  NoGrad() : ModeGuard({.grad_enabled = false, .recorder = mode().recorder}) {}
};

}  // namespace umiak
