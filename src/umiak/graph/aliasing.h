#pragma once

#include "umiak/graph/program.h"

namespace umiak {

/// Eagerly, a write in place shows in every view of the memory. In a program it shows only in the
/// variable that it names. Throws if the program reads or fetches a value where the two differ.
///
/// Each variable of `states` begins a later call as the one of `nexts` has ended the last.
void require_eager_writes(const Check& check, const Program& program,
                          const std::vector<std::string>& fetches,
                          const std::vector<std::string>& states,
                          const std::vector<std::string>& nexts);

}  // namespace umiak
