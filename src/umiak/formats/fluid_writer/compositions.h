#pragma once

// Operators that become others, as the releases disagree on them or have less precision.

#include "umiak/formats/fluid_writer/editor.h"

namespace umiak::fluid_writer {

/// Its first output, or for one that has none its first input.
const std::string& result_of(const OperatorDescription& op);

/// Removes an attribute, and returns its number or else 0.
Scalar take_number(OperatorDescription& op, const std::string& name);

/// Appends a `fill_constant`, or one of its kind, with an exact value. Returns the result.
std::string filling(Editor& editor, OperatorDescription op, const Spec& spec);
std::string constant(Editor& editor, const Spec& spec, const Scalar& value);

/// Appends what does the operator's work and returns the result, unless the operator can stay.
std::optional<std::string> compose(Editor& editor, OperatorDescription& op);

}  // namespace umiak::fluid_writer
