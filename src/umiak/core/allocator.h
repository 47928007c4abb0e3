#pragma once

#include <cstddef>
#include <cstdint>

namespace umiak {

/// Every block starts on a cache line.
inline constexpr size_t kAlignment = 64;

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

struct HostBlock {
  void* base = nullptr;
  std::byte* data = nullptr;
  size_t capacity = 0;
};

/// Host memory. Freed blocks of 16 KiB and more wait in a bounded cache, so that a training loop
/// takes no page faults; the ones unused for longest go back to the system first.
HostBlock allocate_host(size_t bytes);
void free_host(const HostBlock& block) noexcept;

/// Returns all cached blocks to the system.
void release_host_cache();

/// Bytes in blocks of 16 KiB and more. Smaller ones come from malloc and are not counted.
struct MemoryStats {
  int64_t in_use = 0;
  int64_t cached = 0;
  int64_t total_allocated = 0;
};

MemoryStats host_memory_stats();

}  // namespace umiak
