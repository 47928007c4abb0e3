#pragma once

// Lists of tensors. Unlike all else that is written, PIR's arrays are changed in place, from any
// block inside the one that made them, and so no branch or loop hands them on.

#include <optional>

#include "umiak/formats/pir_writer/builder.h"
#include "umiak/graph/program.h"

namespace umiak::pir_writer {

/// Gives the value of a variable.
using LookUp = std::function<Tensor(VariableId)>;

/// Appends an empty array for items of that spec.
Tensor create_array(const Spec& item);

/// Appends the PIR for one of Paddle's operators on a list, and returns the value of its output.
/// Returns nothing for any other operation.
std::optional<Tensor> lower_array_operator(const Program& program, const Operation& operation,
                                           const LookUp& value_of);

}  // namespace umiak::pir_writer
