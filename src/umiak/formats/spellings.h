#pragma once

// An operator that a row of the schema defines has Paddle 3's names. A ProgramDesc has older ones.

#include "umiak/formats/description.h"

namespace umiak {

OperatorDescription with_own_names(OperatorDescription op);
OperatorDescription with_older_names(OperatorDescription op);

}  // namespace umiak
