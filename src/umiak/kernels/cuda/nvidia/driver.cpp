// The card and its memory, which comes from a stream-ordered pool that keeps what is freed.

#include "umiak/kernels/cuda/driver.h"

#include <cudnn.h>
#include <pthread.h>

#include <algorithm>
#include <iomanip>
#include <map>
#include <mutex>
#include <sstream>
#include <vector>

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

void free_on(int stream, std::byte* data) {
  driver::select();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  cudaFreeAsync(data, reinterpret_cast<cudaStream_t>(driver::handle_of(stream)));
}

/// Freed blocks, for the next request of the same size on the same stream. Small kernels take no
/// longer than the pool's two calls do.
class SmallBlocks {
 public:
  static constexpr size_t kLargest = size_t{4} << 20;

  static SmallBlocks& instance() {
    static auto* const blocks = new SmallBlocks;
    return *blocks;
  }

  std::byte* take(size_t bytes, int stream) {
    const std::scoped_lock lock(mutex_);
    const auto found = blocks_.find({bytes, stream});
    if (found == blocks_.end() || found->second.empty()) return nullptr;
    std::byte* data = found->second.back();
    found->second.pop_back();
    held_ -= bytes;
    return data;
  }

  void keep(std::byte* data, size_t bytes, int stream) {
    const std::scoped_lock lock(mutex_);
    if (held_ > kMostHeld || blocks_.size() > kMostSizes) free_all();
    blocks_[{bytes, stream}].push_back(data);
    held_ += bytes;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    free_all();
  }

 private:
  static constexpr size_t kMostHeld = size_t{256} << 20;
  static constexpr size_t kMostSizes = 4096;

  void free_all() {
    for (const auto& [kind, blocks] : std::exchange(blocks_, {})) {
      for (std::byte* data : blocks) free_on(kind.second, data);
    }
    held_ = 0;
  }

  std::mutex mutex_;
  std::map<std::pair<size_t, int>, std::vector<std::byte*>> blocks_;
  size_t held_ = 0;
};

}  // namespace

template <>
void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  Check{"CUDA"}.fail(status == cudaErrorMemoryAllocation ? ErrorKind::Memory : ErrorKind::Runtime,
                     cudaGetErrorString(status));
}

bool is_card_full() {
  constexpr size_t kRoomForLibraries = size_t{1} << 30;
  size_t free = 0;
  size_t total = 0;
  cudaGetLastError();
  return cudaMemGetInfo(&free, &total) == cudaSuccess && free < kRoomForLibraries;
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
  std::ostringstream uuid;
  uuid << std::hex << std::setfill('0');
  for (const char byte : card.uuid.bytes) uuid << std::setw(2) << int{static_cast<uint8_t>(byte)};
  return {card.name,
          uuid.str(),
          card.major,
          card.minor,
          static_cast<int64_t>(card.totalGlobalMem),
          card.multiProcessorCount};
}

GpuVersions versions() { return {CUDART_VERSION, static_cast<int>(cudnnGetVersion())}; }

void open(int index) {
  device = index;
  require(cudaSetDevice(device));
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
  // A new thread has no context. Among several cards, another library may have chosen its own.
  thread_local bool has_context = false;
  if (has_context && !has_several) return;
  require(cudaSetDevice(device));
  has_context = true;
}

std::byte* allocate(size_t bytes) {
  const cudaStream_t stream = cuda::current_stream();
  if (bytes <= SmallBlocks::kLargest) {
    if (std::byte* data = SmallBlocks::instance().take(bytes, current_stream)) return data;
  }
  if (bytes > total_memory) return nullptr;
  const auto attempt = [&] {
    void* data = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool, stream);
    return unless_exhausted(status, data);
  };
  if (std::byte* data = attempt()) return data;
  release_cache();
  return attempt();
}

void release(std::byte* data, size_t bytes, int stream) {
  if (is_forked) return;
  if (bytes > SmallBlocks::kLargest || stream == kFreeingStream) return free_on(stream, data);
  SmallBlocks::instance().keep(data, bytes, stream);
}

std::byte* allocate_pinned(size_t bytes) {
  select();
  void* data = nullptr;
  const cudaError_t status =
      cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
  return unless_exhausted(status, data);
}

void release_pinned(std::byte* data) {
  if (!is_forked) cudaFreeHost(data);
}

std::byte* address(const std::byte* data) { return const_cast<std::byte*>(data); }

int64_t reserved() { return pool_bytes(cudaMemPoolAttrReservedMemCurrent); }
int64_t peak_reserved() { return std::max(pool_bytes(cudaMemPoolAttrReservedMemHigh), reserved()); }

void reset_peak_reserved() {
  uint64_t none = 0;
  require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &none));
}

void release_cache() {
  SmallBlocks::instance().clear();
  wait_for_all();
  require(cudaMemPoolTrimTo(pool, 0));
}

}  // namespace driver
}  // namespace umiak::cuda
