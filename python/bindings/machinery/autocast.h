#pragma once

// Mixed precision. Operands are cast where a call enters from Python, so that the ops which it is
// composed of, and their gradients, are left alone.

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// Whether any thread has had a plan. Until then, calls need not look at their thread's.
inline bool autocast_was_used = false;

bool is_autocasting();

/// Replaces tensors among `operands`, also inside lists, by the casts that this thread's plan asks
/// for `function`. Returns what keeps those alive.
nb::object autocast(std::string_view function, std::span<PyObject** const> operands);

/// Calls `visit` with `operand` if it is a tensor, and with the tensors in it if it is a list.
template <class Visit>
void for_tensors(nb::handle operand, const Visit& visit) {
  if (const Tensor* tensor = as_tensor(operand)) return visit(*tensor);
  if (!is_sequence(operand)) return;
  for (const nb::handle item : operand) {
    if (const Tensor* tensor = as_tensor(item)) visit(*tensor);
  }
}

}  // namespace umiak::python
