#pragma once

#include "umiak/formats/pir_writer/builder.h"
#include "umiak/graph/program.h"

namespace umiak::pir_writer {

/// Writes a call that had variables for sizes or numbers, and returns its results, which have no
/// more known sizes than `outputs`. Throws the reason if it cannot.
Tensors lower_late(const Operation& operation, TensorList inputs, const Specs& outputs);

/// The spec that describes both.
Spec either(Spec a, const Spec& b);

}  // namespace umiak::pir_writer
