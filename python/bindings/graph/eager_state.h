#pragma once

// A program keeps an eager tensor as a constant without a name. To save it needs the name.

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// Whether any thread has built a program. Until then, none need look at its own mode.
inline bool has_recorded = false;

/// Notes the name of a tensor that is used while a program is built, if it may be a model's state.
void note_eager_state(nb::handle value, const Tensor& tensor);

}  // namespace umiak::python
