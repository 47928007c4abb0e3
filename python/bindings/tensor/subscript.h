#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// The slots behind `x[key]` and `x[key] = value`.
PyObject* get_subscript(PyObject* self, PyObject* key) noexcept;
int set_subscript(PyObject* self, PyObject* key, PyObject* value) noexcept;

}  // namespace umiak::python
