#pragma once

// Scopes without and with the GIL. A finalising Python ends a daemon thread that asks for the GIL
// by unwinding its stack, which would abort the process in nanobind's scopes.

#include "bindings/errors.h"

namespace umiak::python {

class Unlocked {
 public:
  Unlocked() = default;
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  ~Unlocked() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      set_python_error(std::current_exception());
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class Locked {
 public:
  Locked() {
    try {
      state_ = PyGILState_Ensure();
    } catch (...) {
      set_python_error(std::current_exception());
    }
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

}  // namespace umiak::python
