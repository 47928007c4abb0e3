#include "umiak/kernels/backend.h"

#include <bit>

#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/gpu_kernels.h"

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

/// cuSOLVER has no such routine before CUDA 12.6.
void eig_on_host(const Array& a, const Array& values, const Array* vectors) {
  const Array host_values(values.spec(), Place{});
  const Array host_vectors = vectors == nullptr ? Array() : Array(vectors->spec(), Place{});
  backend_for({}).eig(to_place(a, {}), host_values, vectors == nullptr ? nullptr : &host_vectors);
  const Backend& on = backend_for(a.place());
  on.copy(to_place(host_values, a.place()), values);
  if (vectors != nullptr) on.copy(to_place(host_vectors, a.place()), *vectors);
}

Backend make_gpu_backend() {
  Backend backend = static_cast<const GpuBackend&>(gpu());
  backend.eig.function = eig_on_host;
  return backend;
}

}  // namespace

const Backend& backend_for(Place place) {
  static const Backend kCpu = make_cpu_backend();
  if (place.is_cpu()) return kCpu;
  require_backend(place);
  if (!place.is_gpu()) return kCpu;
  static const Backend kGpu = make_gpu_backend();
  return kGpu;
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
