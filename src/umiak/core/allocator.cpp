#include "umiak/core/allocator.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "umiak/core/arena.h"
#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr size_t kSmallestCached = size_t{16} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostCachedBlocks = 1024;
constexpr int64_t kMostCachedBytes = int64_t{1} << 30;

/// Shapes that keep changing would fill it with blocks that never fit, so the cache holds at most
/// so many times the most that has been in use.
constexpr int64_t kMostIdleShare = 4;

/// A block that this many later allocations have passed over belongs to shapes no longer in use.
constexpr int64_t kStaleAfter = 20'000;

/// The capacity of a block whose base is the pages of an arena, which know its size.
constexpr size_t kInArena = SIZE_MAX;

/// Eight classes to each doubling, so that a block wastes at most an eighth.
size_t size_class(size_t bytes) { return round_up(bytes, std::bit_floor(bytes) / 8); }

size_t mapped_size(size_t capacity) { return round_up(capacity, kHugePage) + kHugePage; }

HostBlock aligned_within(void* base, size_t alignment, size_t capacity) {
  const auto address = reinterpret_cast<uintptr_t>(base);
  return {base, static_cast<std::byte*>(base) + (round_up(address, alignment) - address), capacity};
}

/// A block from the system; its base is null if there is none to be had.
HostBlock acquire(size_t capacity) {
  if (capacity < kHugePage) {
    return aligned_within(std::malloc(capacity + kAlignment), kAlignment, capacity);
  }
  void* base = mmap(nullptr, mapped_size(capacity), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return {};
  const HostBlock block = aligned_within(base, kHugePage, capacity);
  madvise(block.data, capacity, MADV_HUGEPAGE);
  return block;
}

/// Has AddressSanitizer, in a build with it, report any use of the block beyond `bytes`.
void expose([[maybe_unused]] const HostBlock& block, [[maybe_unused]] size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(block.data, bytes);
  ASAN_POISON_MEMORY_REGION(block.data + bytes, block.capacity - bytes);
  if (block.capacity < kHugePage) {
    ASAN_POISON_MEMORY_REGION(block.data + block.capacity,
                              kAlignment - (block.data - static_cast<std::byte*>(block.base)));
  }
}

void release(const HostBlock& block) {
  if (block.capacity < kHugePage) {
    std::free(block.base);
  } else {
    expose(block, block.capacity);
    munmap(block.base, mapped_size(block.capacity));
  }
}

class Cache {
 public:
  static Cache& instance() {
    // Never destroyed: tensors held by other static objects may be freed after it would be.
    static auto* const cache = new Cache;
    return *cache;
  }

  HostBlock take(size_t capacity) {
    const std::scoped_lock lock(mutex_);
    ++clock_;
    while (!idle_.empty() && clock_ - idle_.front().since > kStaleAfter) evict_oldest();

    // The block freed last is the likeliest to be in the processor's caches still.
    HostBlock block;
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle& idle) {
      return idle.block.capacity == capacity;
    });
    if (found != idle_.rend()) {
      block = found->block;
      idle_.erase(std::next(found).base());
      stats_.cached -= static_cast<int64_t>(capacity);
    } else {
      block = acquire(capacity);
      while (block.base == nullptr && !idle_.empty()) {
        evict_oldest();
        block = acquire(capacity);
      }
      if (block.base == nullptr) return block;
    }
    stats_.in_use += static_cast<int64_t>(capacity);
    peak_ = std::max(peak_, stats_.in_use);
    stats_.total_allocated += static_cast<int64_t>(capacity);
    return block;
  }

  void put(const HostBlock& block) {
    const std::scoped_lock lock(mutex_);
    const auto bytes = static_cast<int64_t>(block.capacity);
    stats_.in_use -= bytes;
    if (bytes > limit_) return release(block);
    expose(block, 0);
    idle_.push_back({block, clock_});
    stats_.cached += bytes;
    const int64_t room = std::min(limit_, kMostIdleShare * peak_);
    while (stats_.cached > room || idle_.size() > kMostCachedBlocks) evict_oldest();
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    while (!idle_.empty()) evict_oldest();
  }

  MemoryStats stats() {
    const std::scoped_lock lock(mutex_);
    return stats_;
  }

 private:
  struct Idle {
    HostBlock block;
    int64_t since;
  };

  Cache() {
    // A child must not inherit the lock from a thread that it does not have.
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  void evict_oldest() {
    stats_.cached -= static_cast<int64_t>(idle_.front().block.capacity);
    release(idle_.front().block);
    idle_.pop_front();
  }

  std::mutex mutex_;
  std::deque<Idle> idle_;
  MemoryStats stats_;
  int64_t clock_ = 0;
  int64_t peak_ = 0;
  int64_t limit_ = std::min(kMostCachedBytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8);
};

HostBlock take_large(size_t bytes) {
  Arena::Pages* pages = Arena::current();
  if (pages == nullptr) return Cache::instance().take(size_class(bytes));
  std::byte* data = Arena::take(*pages, bytes);
  return {data != nullptr ? pages : nullptr, data, kInArena};
}

}  // namespace

HostBlock allocate_host(size_t bytes) {
  const HostBlock block = bytes < kSmallestCached ? acquire(bytes) : take_large(bytes);
  if (block.base == nullptr) {
    Check{"allocate"}.fail(ErrorKind::Memory, "cannot allocate ", bytes, " bytes of host memory");
  }
  if (block.capacity != kInArena) expose(block, bytes);
  return block;
}

void free_host(const HostBlock& block) noexcept {
  if (block.capacity < kSmallestCached) return release(block);
  if (block.capacity == kInArena)
    return Arena::put(*static_cast<Arena::Pages*>(block.base), block.data);
  Cache::instance().put(block);
}

void release_host_cache() { Cache::instance().clear(); }

MemoryStats host_memory_stats() { return Cache::instance().stats(); }

}  // namespace umiak
