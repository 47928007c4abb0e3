#pragma once

// The door to the CUDA backend, which is a library of its own and is loaded on first use.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "umiak/core/function_ref.h"
#include "umiak/core/storage.h"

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
  /// The same in every process, whatever number the card has there.
  std::string uuid;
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

struct GpuSettings {
  /// Whether float32 operands may be rounded to TF32, which has 10 of their 23 bits. Recurrent
  /// layers go with convolutions, as Paddle gives both to cuDNN.
  std::atomic<bool> tf32_products = false;
  std::atomic<bool> tf32_convolutions = true;
  /// Runs each wait for the GPU. Python lets go of its lock here.
  void (*run_wait)(FunctionRef<void()> wait) = [](FunctionRef<void()> wait) { wait(); };
};

/// The backend is given these when it is loaded.
inline GpuSettings gpu_settings;

/// A point in a stream's work. One that was never recorded counts as reached.
class GpuEvent {
 public:
  virtual ~GpuEvent() = default;

  virtual void record(int stream) = 0;
  /// Has the stream's later work wait for it.
  virtual void hold_back(int stream) = 0;
  virtual bool is_reached() = 0;
  virtual void wait() = 0;
  /// For two events that keep time, and have been reached.
  virtual double milliseconds_to(GpuEvent& later) = 0;
};

/// A process computes on one GPU, the first on which it makes a tensor. Each thread queues its work
/// on its current stream, which at first is number 0, CUDA's default one. A kernel that meets bad
/// data leaves an error, which is thrown by the next wait of the thread that launched it or, once
/// that thread has ended, of any.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual int device_count() = 0;
  virtual GpuProperties properties(int index) = 0;
  virtual GpuVersions versions() = 0;

  /// Makes `place` this process's GPU, or throws if it has another.
  virtual void claim(Place place) = 0;

  /// Memory on a GPU, or pinned memory. The first may be released while the streams that used it
  /// still have work on it.
  virtual std::byte* allocate(size_t bytes, Place place) = 0;
  virtual void release(std::byte* data, size_t bytes, Place place, StreamSet users) noexcept = 0;

  /// Keeps the owner of another library's memory until the streams have done their present work.
  virtual void give_back(std::shared_ptr<void> owner, StreamSet users) noexcept = 0;

  /// Returns once the source may be changed.
  virtual void upload(const std::byte* from, std::byte* to, size_t bytes) = 0;
  virtual void download(const std::byte* from, std::byte* to, size_t bytes) = 0;

  /// Waits for every stream, for one, or for an event.
  virtual void synchronize() = 0;
  virtual void synchronize(int stream) = 0;
  virtual void synchronize(GpuEvent& event) = 0;

  /// How often the host has waited for the GPU.
  virtual int64_t wait_count() = 0;

  /// There are 31 streams of each priority, which are given out in turn.
  virtual int next_stream(bool is_urgent) = 0;
  virtual int current_stream() = 0;
  virtual void set_stream(int stream) = 0;
  virtual bool is_idle(int stream) = 0;
  /// The stream's `cudaStream_t`.
  virtual intptr_t handle_of(int stream) = 0;
  virtual std::unique_ptr<GpuEvent> make_event(bool keeps_time) = 0;

  /// Makes another library's CUDA stream wait for the work that the current one has so far.
  virtual void hand_over(intptr_t handle) = 0;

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

/// This process's number among its job's ranks on this host, as MPI or Slurm tells it; or else 0.
int local_rank();

/// The GPU that is meant where none is named: the current device if that is one, and otherwise the
/// rank's own.
Place own_gpu();

/// Loads the backend in the file at `path`, in place of the installed one.
void load_gpu(const std::string& path);

}  // namespace umiak
