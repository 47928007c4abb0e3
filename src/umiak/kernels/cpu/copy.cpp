#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {

void install(CopyKernels& /*table*/) {}

const CopyKernels& copies() {
  static const CopyKernels kTable = [] {
    CopyKernels table;
    install(table);
    return table;
  }();
  return kTable;
}

}  // namespace umiak::cpu
