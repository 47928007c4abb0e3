#pragma once

// Scopes without and with the GIL. A finalising Python ends a daemon thread that asks for the GIL
// by unwinding its stack, which would abort the process in nanobind's scopes.

#include <memory>
#include <optional>

#include "bindings/machinery/convert.h"

namespace umiak::python {

class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();
};

class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

 private:
  /// Empty inside an `Unlocked`, whose thread state serves.
  std::optional<PyGILState_STATE> ensured_;
};

/// Calls a user's function. If Python ends the thread meanwhile, nothing is freed without the GIL.
nb::object call_back(nb::handle function, const nb::tuple& arguments);

/// Has the process wait at exit for threads that compute without the GIL, since the libraries they
/// use are about to be torn down. Each stops when it next asks for the GIL.
void await_unlocked_threads_at_exit();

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
