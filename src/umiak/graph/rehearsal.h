#pragma once

// An operator has no shape rule of its own. It learns its outputs' specs by running on symbols.

#include "umiak/graph/program.h"

namespace umiak {

/// Describes those outputs of one of Paddle's operators that have no spec yet. Throws what the
/// operator would throw for inputs of their specs.
void infer_outputs(Program& program, const Operation& operation);

/// In a rehearsal, a result that cannot be computed from symbols. Its sizes may be kUnknown.
Tensor stand_in(const Spec& spec, size_t lod_level = 0);

inline size_t lod_level(const Tensor& x) { return x.lod() ? x.lod()->size() : 0; }

}  // namespace umiak
