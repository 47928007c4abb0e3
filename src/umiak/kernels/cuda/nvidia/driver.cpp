// All work goes to CUDA's default stream, which other libraries order themselves against. Memory
// comes from a stream-ordered pool that keeps what is freed.

#include "umiak/kernels/cuda/driver.h"

#include <cudnn.h>
#include <pthread.h>

#include <algorithm>

#include "umiak/core/error.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda {
namespace {

constexpr int kLeastMajor = 8;

int device = 0;
bool has_several = false;
bool is_forked = false;
size_t total_memory = 0;
cudaMemPool_t pool = nullptr;

int64_t pool_bytes(cudaMemPoolAttr attribute) {
  uint64_t bytes = 0;
  require(cudaMemPoolGetAttribute(pool, attribute, &bytes));
  return static_cast<int64_t>(bytes);
}

/// Null, with the error forgotten, if the memory ran out.
std::byte* unless_exhausted(cudaError_t status, void* data) {
  if (status == cudaErrorMemoryAllocation) return (cudaGetLastError(), nullptr);
  require(status);
  return static_cast<std::byte*>(data);
}

}  // namespace

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  Check{"CUDA"}.fail(ErrorKind::Runtime, cudaGetErrorString(status));
}

namespace driver {

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  Check{"device"}.value(status == cudaSuccess, "cannot use a GPU: ", cudaGetErrorString(status));
  bool any_fits = false;
  for (int index = 0; index < count; ++index) {
    int major = 0;
    require(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index));
    any_fits = any_fits || major >= kLeastMajor;
  }
  Check{"device"}.value(any_fits, "cannot use a GPU: none has compute capability ", kLeastMajor);
  has_several = count > 1;
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return count;
}

GpuProperties properties(int index) {
  cudaDeviceProp card{};
  require(cudaGetDeviceProperties(&card, index));
  return {card.name, card.major, card.minor, static_cast<int64_t>(card.totalGlobalMem),
          card.multiProcessorCount};
}

GpuVersions versions() { return {CUDART_VERSION, static_cast<int>(cudnnGetVersion())}; }

void open(int index) {
  device = index;
  select();
  total_memory = static_cast<size_t>(properties(index).total_memory);
  cudaMemPoolProps where{};
  where.allocType = cudaMemAllocationTypePinned;
  where.location.type = cudaMemLocationTypeDevice;
  where.location.id = index;
  require(cudaMemPoolCreate(&pool, &where));
  uint64_t kept = UINT64_MAX;
  require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
}

void select() {
  if (is_forked) {
    Check{"device"}.fail(ErrorKind::Runtime,
                         "a forked process, such as a DataLoader's worker, cannot use the GPU");
  }
  if (has_several) require(cudaSetDevice(device));
}

void check_launch() { require(cudaGetLastError()); }

std::byte* allocate(size_t bytes) {
  select();
  if (bytes > total_memory) return nullptr;
  const auto attempt = [&] {
    void* data = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool, nullptr);
    return unless_exhausted(status, data);
  };
  if (std::byte* data = attempt()) return data;
  release_cache();
  return attempt();
}

// These two may come after the runtime has shut down, when there is nothing left to free.

void release(std::byte* data) noexcept {
  if (is_forked) return;
  if (has_several) cudaSetDevice(device);
  cudaFreeAsync(data, nullptr);
}

void release_pinned(std::byte* data) noexcept {
  if (!is_forked) cudaFreeHost(data);
}

std::byte* allocate_pinned(size_t bytes) {
  select();
  void* data = nullptr;
  const cudaError_t status =
      cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
  return unless_exhausted(status, data);
}

std::byte* address(const std::byte* data) { return const_cast<std::byte*>(data); }

void upload(const std::byte* from, std::byte* to, size_t bytes) {
  select();
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, nullptr));
  // Pageable memory has been staged by now, but pinned memory is read when its turn comes.
  cudaPointerAttributes source{};
  require(cudaPointerGetAttributes(&source, from));
  if (source.type != cudaMemoryTypeUnregistered) wait();
}

void download(const std::byte* from, std::byte* to, size_t bytes) {
  select();
  require(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost));
}

void copy(const std::byte* from, std::byte* to, size_t bytes) {
  select();
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr));
}

void wait() {
  select();
  require(cudaStreamSynchronize(nullptr));
}

void hand_over(intptr_t stream) {
  select();
  cudaEvent_t reached = nullptr;
  require(cudaEventCreateWithFlags(&reached, cudaEventDisableTiming));
  cudaEventRecord(reached, nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes a stream as a number
  const cudaError_t status =
      cudaStreamWaitEvent(reinterpret_cast<cudaStream_t>(stream), reached, 0);
  cudaEventDestroy(reached);
  require(status);
}

int64_t reserved() { return pool_bytes(cudaMemPoolAttrReservedMemCurrent); }
int64_t peak_reserved() { return std::max(pool_bytes(cudaMemPoolAttrReservedMemHigh), reserved()); }

void reset_peak_reserved() {
  uint64_t none = 0;
  require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &none));
}

void release_cache() {
  wait();
  require(cudaMemPoolTrimTo(pool, 0));
}

}  // namespace driver
}  // namespace umiak::cuda
