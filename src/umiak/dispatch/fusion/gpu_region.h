#pragma once

#include "umiak/dispatch/fusion/recipe.h"

namespace umiak {

/// Runs an op on a GPU, in one compiled kernel with the deferred ops behind its inputs. Where there
/// is no such kernel it computes those first.
void run_compiled(const Work& work, std::vector<Array> inputs, const Array& out);

}  // namespace umiak
