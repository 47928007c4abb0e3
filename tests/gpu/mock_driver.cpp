// A GPU for tests, on which the CUDA backend's kernels run on the host. Its addresses are ones that
// no process can map, so code that reads a GPU tensor directly crashes here as it would there.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <unordered_map>

#include "umiak/kernels/cuda/backend.h"

namespace umiak::cuda {
namespace {

constexpr uintptr_t kMark = uintptr_t{1} << 62;
constexpr int64_t kCapacity = int64_t{12} << 30;
/// Follows each allocation, to show a write past its end. As a float it is NaN.
constexpr size_t kFence = 64;
constexpr int kUnset = 0xFF;

struct Heap {
  std::mutex mutex;
  std::unordered_map<std::byte*, size_t> sizes;
  int64_t held = 0;
  int64_t peak = 0;
};

Heap& heap() {
  static auto* const instance = new Heap;
  return *instance;
}

std::byte* with_mark(const std::byte* data, uintptr_t mark) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>((reinterpret_cast<uintptr_t>(data) & ~kMark) | mark);
}

}  // namespace

namespace driver {

int device_count() { return 2; }
GpuProperties properties(int /*index*/) { return {"umiak's mock GPU", 9, 0, kCapacity, 1}; }
GpuVersions versions() { return {13000, 90000}; }
void open(int /*index*/) {}
void select() {}
void check_launch() {}

std::byte* allocate(size_t bytes) {
  const std::scoped_lock lock(heap().mutex);
  if (bytes > static_cast<size_t>(kCapacity - heap().held)) return nullptr;
  auto* data = static_cast<std::byte*>(operator new(bytes + kFence, std::align_val_t{256}));
  std::memset(data, kUnset, bytes + kFence);
  heap().sizes[data] = bytes;
  heap().peak = std::max(heap().peak, heap().held += static_cast<int64_t>(bytes));
  return with_mark(data, kMark);
}

void release(std::byte* marked) noexcept {
  const std::scoped_lock lock(heap().mutex);
  std::byte* data = address(marked);
  const size_t bytes = heap().sizes.extract(data).mapped();
  if (std::count(data + bytes, data + bytes + kFence, std::byte{kUnset}) != kFence) std::abort();
  heap().held -= static_cast<int64_t>(bytes);
  operator delete(data, std::align_val_t{256});
}

std::byte* allocate_pinned(size_t bytes) { return static_cast<std::byte*>(std::malloc(bytes)); }
void release_pinned(std::byte* data) noexcept { std::free(data); }

std::byte* address(const std::byte* data) { return with_mark(data, 0); }

void upload(const std::byte* from, std::byte* to, size_t bytes) {
  std::memcpy(address(to), from, bytes);
}
void download(const std::byte* from, std::byte* to, size_t bytes) {
  std::memcpy(to, address(from), bytes);
}
void copy(const std::byte* from, std::byte* to, size_t bytes) { std::memmove(to, from, bytes); }
void wait() {}
void hand_over(intptr_t /*stream*/) {}

int64_t reserved() { return heap().held; }
int64_t peak_reserved() { return heap().peak; }
void reset_peak_reserved() { heap().peak = heap().held; }
void release_cache() {}

}  // namespace driver

}  // namespace umiak::cuda
