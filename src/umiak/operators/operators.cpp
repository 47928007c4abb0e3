#include "umiak/operators/operators.h"

namespace umiak {

void register_builtin_operators() {}

}  // namespace umiak
