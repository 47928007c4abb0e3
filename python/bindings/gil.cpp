#include "bindings/gil.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "bindings/errors.h"

namespace umiak::python {
namespace {

/// Bounds the wait, since a thread may be blocked by one that has stopped.
constexpr std::chrono::seconds kPatienceAtExit{10};

std::atomic<int> unlocked_threads{0};
thread_local PyThreadState* saved_state = nullptr;

void unlock() {
  ++unlocked_threads;
  saved_state = PyEval_SaveThread();
}

/// Unlike `PyGILState_Ensure`, this is safe after the interpreter has gone.
void relock() {
  --unlocked_threads;
  try {
    PyEval_RestoreThread(std::exchange(saved_state, nullptr));
  } catch (...) {
    wait_for_exit();
  }
}

}  // namespace

Unlocked::Unlocked() { unlock(); }

Unlocked::~Unlocked() { relock(); }

Locked::Locked() {
  if (saved_state != nullptr) {
    relock();
  } else {
    try {
      ensured_ = PyGILState_Ensure();
    } catch (...) {
      wait_for_exit();
    }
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
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(function.ptr(), arguments.ptr());
  } catch (...) {
    wait_for_exit();
  }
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
