#pragma once

// What the backend needs of a machine. `nvidia/` gives it on a GPU, and the tests' mock on the
// host. Work goes to the thread's current stream, in order.

#include <cstddef>
#include <cstdint>

#include "umiak/core/gpu.h"

namespace umiak::cuda::driver {

/// Stream 0 is CUDA's default one, and stream 1 only frees memory that several others have used.
/// Users get the rest, of which the second half is urgent.
inline constexpr int kStreams = 64;
inline constexpr int kFreeingStream = 1;
inline constexpr int kStreamsOfAKind = (kStreams - 2) / 2;
inline constexpr int kFirstUrgentStream = kStreams - kStreamsOfAKind;

inline thread_local int current_stream = 0;

/// Throws, naming the cause, if there is none.
int device_count();
GpuProperties properties(int index);
GpuVersions versions();

/// Comes once, before everything below.
void open(int index);

/// Makes the open GPU this thread's current one.
void select();

intptr_t handle_of(int stream);
std::unique_ptr<GpuEvent> make_event(bool keeps_time);

/// Null if there is not enough.
std::byte* allocate(size_t bytes);

/// Takes effect once the stream has done its present work.
void release(std::byte* data, size_t bytes, int stream);

/// Host memory that kernels can reach too. Null if there is not enough.
std::byte* allocate_pinned(size_t bytes);
void release_pinned(std::byte* data);

/// What a kernel reads allocated memory by. On a GPU that is `data` itself.
std::byte* address(const std::byte* data);

/// Returns whether the source has been read. If not, it is read when the stream gets there.
bool upload(const std::byte* from, std::byte* to, size_t bytes);

/// Waits.
void download(const std::byte* from, std::byte* to, size_t bytes);

void copy(const std::byte* from, std::byte* to, size_t bytes);
bool is_idle(int stream);
void wait(int stream);
void wait_for_all();
void hand_over(intptr_t handle);

/// The bytes that the allocator has from the system, and the most that it has had.
int64_t reserved();
int64_t peak_reserved();
void reset_peak_reserved();
void release_cache();

}  // namespace umiak::cuda::driver
