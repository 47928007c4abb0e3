#pragma once

#include "umiak/formats/fluid_writer/editor.h"

namespace umiak::fluid_writer {

/// Appends an operator that was read from PIR in the form that Paddle defines for it, or others
/// that do its work. Throws the reason if there is no such form.
void write_operator(Editor& editor, OperatorDescription op);

}  // namespace umiak::fluid_writer
