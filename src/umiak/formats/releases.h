#pragma once

#include "umiak/formats/description.h"
#include "umiak/schema/releases.h"

namespace umiak {

/// Adds the attributes that make each operator do as in the release that wrote the program.
void follow_release(ProgramDescription& program, int64_t release);

}  // namespace umiak
