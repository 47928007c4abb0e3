#include "bindings/machinery/gil.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "bindings/machinery/errors.h"

namespace umiak::python {
namespace {

/// Bounds the wait, since a thread may be blocked by one that has stopped.
constexpr std::chrono::seconds kPatienceAtExit{10};

std::atomic<int> unlocked_threads{0};
thread_local PyThreadState* saved_state = nullptr;

/// Makes a call of Python's C API, in which a finalising Python may end the thread.
template <class Call>
auto unless_ended(const Call& call) {
  try {
    return call();
  } catch (...) {
    wait_for_exit();
  }
}

void unlock() {
  ++unlocked_threads;
  saved_state = PyEval_SaveThread();
}

/// Unlike `PyGILState_Ensure`, this is safe after the interpreter has gone.
void relock() {
  --unlocked_threads;
  unless_ended([] { PyEval_RestoreThread(std::exchange(saved_state, nullptr)); });
}

}  // namespace

Unlocked::Unlocked() { unlock(); }

Unlocked::~Unlocked() { relock(); }

Locked::Locked() {
  if (saved_state != nullptr) {
    relock();
  } else {
    ensured_ = unless_ended(PyGILState_Ensure);
  }
}

Locked::~Locked() {
  if (ensured_) {
    PyGILState_Release(*ensured_);
  } else {
    unlock();
  }
}

nb::object call_back(nb::handle function, const nb::tuple& arguments) {
  PyObject* const result =
      unless_ended([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void await_unlocked_threads_at_exit() {
  pthread_atfork(nullptr, nullptr, [] { unlocked_threads = 0; });
  Py_AtExit([] {
    const auto deadline = std::chrono::steady_clock::now() + kPatienceAtExit;
    while (unlocked_threads > 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
}

}  // namespace umiak::python
