#include "umiak/operators/operators.h"

#include <mutex>

#include "umiak/operators/families.h"

namespace umiak {

void register_builtin_operators() {
  static std::once_flag once;
  std::call_once(once, [] {
    operators::register_arithmetic();
    operators::register_beam_search();
    operators::register_creation();
    operators::register_lookups();
    operators::register_optimizers();
    operators::register_rows();
  });
}

}  // namespace umiak
