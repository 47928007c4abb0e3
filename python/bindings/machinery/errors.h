#pragma once

#include <nanobind/nanobind.h>

#include <exception>

namespace umiak::python {

/// Holds a daemon thread that a finalising Python ends: the unwinding cannot pass our frames.
[[noreturn]] void wait_for_exit() noexcept;

/// Raises a C++ exception in Python.
void set_python_error(const std::exception_ptr& error) noexcept;

/// Runs `body` for one of Python's C slots: returns a new reference, or null with an error set.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

/// Has nanobind raise umiak's errors as the same exceptions.
void register_errors();

}  // namespace umiak::python
