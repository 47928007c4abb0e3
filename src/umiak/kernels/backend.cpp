#include "umiak/kernels/backend.h"

#include <bit>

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
  if (place.is_cpu()) return kCpu;
  require_backend(place);
  if (!place.is_gpu()) return kCpu;
  return static_cast<const GpuBackend&>(gpu());
}

Array to_place(const Array& x, Place place) {
  if (x.place() == place) return x;
  Array out(x.spec(), place);
  if (x.place().is_gpu() == place.is_gpu()) {
    backend_for(place).copy(x, out);
    return out;
  }
  const Array dense = backend_for(x.place()).contiguous(x);
  const auto bytes = static_cast<size_t>(x.byte_size());
  (gpu().*(place.is_gpu() ? &Gpu::upload : &Gpu::download))(dense.data(), out.data(), bytes);
  return out;
}

Array on_host(const Array& x, DType dtype) {
  return backend_for({}).contiguous(to_place(x, {}), dtype);
}

std::vector<std::string_view> missing_kernels(const Backend& backend) {
  // A backend is nothing but entries, and all of those are laid out alike.
  using Entry = Kernel<void()>;
  std::vector<std::string_view> names;
  for (const Entry& entry :
       std::bit_cast<std::array<Entry, sizeof(Backend) / sizeof(Entry)>>(backend)) {
    if (entry.function == nullptr) names.push_back(entry.name);
  }
  return names;
}

}  // namespace umiak
