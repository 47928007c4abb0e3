#pragma once

#include "umiak/graph/program.h"

namespace umiak {

/// Appends the operations of `inner` to the open block of `outer`, and returns the variables that
/// `fetches` name. `inputs` has a tensor for each of the inner feeds and persistable variables.
Tensors inline_program(const Check& check, Program& outer, const Program& inner,
                       const std::map<std::string, Tensor, std::less<>>& inputs,
                       const std::vector<std::string>& fetches);

}  // namespace umiak
