#include "umiak/kernels/backend.h"

#include "umiak/kernels/cpu/backend.h"

namespace umiak {
namespace {

Backend make_cpu_backend() {
  Backend backend;
  cpu::install(static_cast<ActivationKernels&>(backend));
  cpu::install(static_cast<ConvolutionKernels&>(backend));
  cpu::install(static_cast<CopyKernels&>(backend));
  cpu::install(static_cast<ElementwiseKernels&>(backend));
  cpu::install(static_cast<FftKernels&>(backend));
  cpu::install(static_cast<IndexingKernels&>(backend));
  cpu::install(static_cast<LinalgKernels&>(backend));
  cpu::install(static_cast<MatmulKernels&>(backend));
  cpu::install(static_cast<NormKernels&>(backend));
  cpu::install(static_cast<NormalizationKernels&>(backend));
  cpu::install(static_cast<OptimizerKernels&>(backend));
  cpu::install(static_cast<PoolingKernels&>(backend));
  cpu::install(static_cast<RandomKernels&>(backend));
  cpu::install(static_cast<RecurrentKernels&>(backend));
  cpu::install(static_cast<ReductionKernels&>(backend));
  cpu::install(static_cast<SoftmaxKernels&>(backend));
  cpu::install(static_cast<SortingKernels&>(backend));
  cpu::install(static_cast<SparseKernels&>(backend));
  return backend;
}

}  // namespace

const Backend& backend_for(Place place) {
  static const Backend kCpu = make_cpu_backend();
  if (!place.is_cpu()) require_backend(place);
  return kCpu;
}

}  // namespace umiak
