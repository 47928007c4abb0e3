#include "bindings/machinery/errors.h"

#include <array>
#include <chrono>
#include <thread>

#include "umiak/core/error.h"

namespace umiak::python {
namespace {

void raise(const Error& error) {
  // In the order of ErrorKind.
  const std::array types{PyExc_ValueError,        PyExc_TypeError,     PyExc_IndexError,
                         PyExc_RuntimeError,      PyExc_MemoryError,   PyExc_NotImplementedError,
                         PyExc_ZeroDivisionError, PyExc_AssertionError};
  PyErr_SetString(types[static_cast<size_t>(error.kind())], error.what());
}

}  // namespace

void wait_for_exit() noexcept {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void set_python_error(const std::exception_ptr& error) noexcept {
  // What unwinds a stack and is no C++ exception is a finalising Python, ending a daemon thread.
  if (!error) wait_for_exit();
  try {
    std::rethrow_exception(error);
  } catch (nanobind::python_error& pending) {
    pending.restore();
  } catch (const Error& own) {
    raise(own);
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error&) {
    PyErr_NoMemory();
  } catch (const std::exception& other) {
    PyErr_SetString(PyExc_RuntimeError, other.what());
  }
}

void register_errors() {
  nanobind::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const Error& own) {
      raise(own);
    }
  });
}

}  // namespace umiak::python
