#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/dispatch/recorder.h"
#include "umiak/graph/scope.h"

namespace umiak::python {

Scope& as_scope(nb::handle value, const Argument& argument);

/// The cell behind a LoDTensor or SelectedRows, and null for anything else. The value of
/// SelectedRows comes as a dense cell on the same memory.
std::shared_ptr<Cell> as_cell(nb::handle value);

/// A live SelectedRows, LoDTensorArray or else LoDTensor, by the cell's kind.
nb::object wrap_cell(std::shared_ptr<Cell> cell);

/// From a number, a string, a dtype, or a list or array of numbers.
Attribute attribute_from(nb::handle value, const Argument& argument);
nb::object attribute_to_python(const Attribute& attribute);

}  // namespace umiak::python
