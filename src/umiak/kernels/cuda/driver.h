#pragma once

// What the backend needs of a machine. `nvidia/` gives it on a GPU, and the tests' mock on the
// host. All work goes to one stream, in order.

#include <cstddef>
#include <cstdint>

#include "umiak/core/gpu.h"

namespace umiak::cuda::driver {

/// Throws, naming the cause, if there is none.
int device_count();
GpuProperties properties(int index);
GpuVersions versions();

/// Comes once, before everything below.
void open(int index);

/// Makes the open GPU this thread's current one.
void select();

/// Throws if the last launch was refused.
void check_launch();

/// Null if there is not enough. Memory may be released while queued work uses it.
std::byte* allocate(size_t bytes);
void release(std::byte* data) noexcept;

/// Host memory that kernels can reach too. Null if there is not enough.
std::byte* allocate_pinned(size_t bytes);
void release_pinned(std::byte* data) noexcept;

/// What a kernel reads allocated memory by. On a GPU that is `data` itself.
std::byte* address(const std::byte* data);

void upload(const std::byte* from, std::byte* to, size_t bytes);
void download(const std::byte* from, std::byte* to, size_t bytes);
void copy(const std::byte* from, std::byte* to, size_t bytes);
void wait();
void hand_over(intptr_t stream);

/// The bytes that the allocator has from the system, and the most that it has had.
int64_t reserved();
int64_t peak_reserved();
void reset_peak_reserved();
void release_cache();

}  // namespace umiak::cuda::driver
