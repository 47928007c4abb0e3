#include "umiak/kernels/cpu/sparse/tables.h"

#include "umiak/kernels/gpu_kernels.h"

namespace umiak {

const TableKernels& table_kernels(Place place) {
  static const TableKernels kCpu = [] {
    TableKernels kernels;
    cpu::install(kernels);
    return kernels;
  }();
  if (place.is_gpu()) return gpu_kernels().tables();
  return kCpu;
}

}  // namespace umiak
