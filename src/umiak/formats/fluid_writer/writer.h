#pragma once

// Writes a program for Paddle's older executor: a ProgramDesc, which Paddle 2.6 runs, and Paddle 3
// under FLAGS_enable_pir_api=0.

#include "umiak/formats/description.h"

namespace umiak {

/// The ProgramDesc for the JSON that `write_pir` gave. It takes the same file of parameters.
///
/// Throws, listing them all, if it has ops that the older executor lacks.
std::string write_fluid(const Check& check, std::string_view json);

}  // namespace umiak
