#include "umiak/named_ops/operators.h"

#include <mutex>

#include "umiak/named_ops/families.h"

namespace umiak {

void register_builtin_operators() {
  static std::once_flag once;
  std::call_once(once, [] {
    operators::register_activation();
    operators::register_anchors();
    operators::register_arithmetic();
    operators::register_beam_search();
    operators::register_boxes();
    operators::register_creation();
    operators::register_image();
    operators::register_indexing();
    operators::register_lists();
    operators::register_lookups();
    operators::register_losses();
    operators::register_metrics();
    operators::register_normalization();
    operators::register_optimizers();
    operators::register_products();
    operators::register_quantization();
    operators::register_recurrent();
    operators::register_reduction();
    operators::register_regions();
    operators::register_resizing();
    operators::register_rows();
    operators::register_sequence();
    operators::register_shape();
    operators::register_slicing();
    operators::register_suppression();
  });
}

}  // namespace umiak
