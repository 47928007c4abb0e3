#pragma once

// Scopes without and with the GIL. A finalising Python ends a daemon thread that asks for the GIL
// by unwinding its stack, which would abort the process in nanobind's scopes.

#include <memory>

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

/// For what a program or its tape keeps. Those may be freed without the GIL, and after the
/// interpreter.
inline std::shared_ptr<PyObject> held_for_any_thread(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* held) {
            if (!nb::is_alive()) return;
            const Locked gil;
            Py_DECREF(held);
          }};
}

}  // namespace umiak::python
