#pragma once

// The door to the CUDA backend, which is a library of its own and is loaded on first use.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include "umiak/core/place.h"

namespace umiak {

/// Bytes of GPU memory: those that tensors hold, and those taken from the driver for them.
struct GpuMemory {
  int64_t allocated = 0;
  int64_t peak_allocated = 0;
  int64_t reserved = 0;
  int64_t peak_reserved = 0;
};

struct GpuProperties {
  std::string name;
  int major = 0;
  int minor = 0;
  int64_t total_memory = 0;
  int multiprocessors = 0;
};

/// In the libraries' own numbering, such as 13000 and 91200.
struct GpuVersions {
  int cuda = 0;
  int cudnn = 0;
};

/// A process computes on one GPU, the first on which it makes a tensor, and all its threads queue
/// their work on one stream. A kernel that meets bad data leaves an error, which is thrown by the
/// next call that waits for that stream.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual int device_count() = 0;
  virtual GpuProperties properties(int index) = 0;
  virtual GpuVersions versions() = 0;

  /// Makes `place` this process's GPU, or throws if it has another.
  virtual void claim(Place place) = 0;

  /// Memory on a GPU, or pinned memory. The first may be released while queued work uses it.
  virtual std::byte* allocate(size_t bytes, Place place) = 0;
  virtual void release(std::byte* data, size_t bytes, Place place) noexcept = 0;

  /// Returns once the source may be changed.
  virtual void upload(const std::byte* from, std::byte* to, size_t bytes) = 0;
  virtual void download(const std::byte* from, std::byte* to, size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// Makes another library's CUDA stream wait for the work that is queued so far.
  virtual void hand_over(intptr_t stream) = 0;

  virtual GpuMemory memory() = 0;
  virtual void reset_peak_allocated() = 0;
  virtual void reset_peak_reserved() = 0;
  virtual void release_cache() = 0;
};

/// Null until the backend has been loaded. Before that, all tensors are on the CPU.
inline std::atomic<Gpu*> loaded_gpu;

/// Loads the backend if need be. Returns null if there is no backend, no driver or no GPU.
Gpu* find_gpu();

/// The same, but throws an error that names what is missing.
Gpu& gpu();

/// Loads the backend in the file at `path`, in place of the installed one.
void load_gpu(const std::string& path);

}  // namespace umiak
