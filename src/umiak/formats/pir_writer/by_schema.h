#pragma once

// What maps one to one to an op of the schema needs no rule of its own.

#include "umiak/formats/pir_writer/rules.h"
#include "umiak/graph/program.h"

namespace umiak::pir_writer {

/// Writes a call whose name, inputs and fields are those of an op. Throws if there is none.
Tensors write_by_schema(const Call& call);

/// Writes one of Paddle's named operators, as the op that it stands for or as the ops that it
/// calls. Returns its outputs in the order of their slots, or throws the reason if it cannot.
Tensors write_operator(const Operation& operation, const Slots<Tensor>& inputs,
                       const Slots<Spec>& outputs);

}  // namespace umiak::pir_writer
