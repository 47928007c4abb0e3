#include "umiak/kernels/cpu/shape/move.h"

namespace umiak::cpu {

Mover plain_converter(DType to, DType from) {
  return visit_dtype(to, [&]<class To>() {
    return visit_dtype(from, []<class From>() -> Mover { return convert_runs<To, From>; });
  });
}

}  // namespace umiak::cpu
