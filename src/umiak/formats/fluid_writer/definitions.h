#pragma once

// How Paddle defines its older operators, where that goes beyond what umiak's take.

#include "umiak/formats/description.h"

namespace umiak::fluid_writer {

/// Whether Paddle 2.6 and 3.3 both have it, with the slots and attributes that umiak gives it.
bool is_paddles(std::string_view type);

/// The results that only Paddle's gradient reads, but without which the operator does not run.
std::vector<std::string_view> side_outputs(std::string_view type);

/// Paddle 3's `jit.load` fills in no attribute that a file leaves out.
void add_defaults(OperatorDescription& op);

}  // namespace umiak::fluid_writer
