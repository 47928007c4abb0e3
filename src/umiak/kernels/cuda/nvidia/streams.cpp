// The driver's streams, and the copies on them.

#include <atomic>
#include <mutex>

#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda {
namespace {

/// Streams are made on first use, and last.
cudaStream_t stream_of(int number) {
  static std::array<cudaStream_t, driver::kStreams> streams{};
  static std::array<std::once_flag, driver::kStreams> made;
  driver::select();
  if (number == 0) return nullptr;
  std::call_once(made[number], [&] {
    const int priority = number >= driver::kFirstUrgentStream ? -1 : 0;
    succeed(cudaStreamCreateWithPriority, &streams[number], cudaStreamNonBlocking, priority);
  });
  return streams[number];
}

bool is_ready(cudaError_t status) {
  if (status == cudaErrorNotReady) return (cudaGetLastError(), false);
  return (require(status), true);
}

class Event final : public GpuEvent {
 public:
  explicit Event(bool keeps_time) {
    driver::select();
    succeed(cudaEventCreateWithFlags, &event_, keeps_time ? 0 : cudaEventDisableTiming);
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override { cudaEventDestroy(event_); }

  void record(int stream) override { require(cudaEventRecord(event_, stream_of(stream))); }
  void hold_back(int stream) override { hold_back(stream_of(stream)); }
  void hold_back(cudaStream_t stream) { require(cudaStreamWaitEvent(stream, event_, 0)); }
  void wait() override { require(cudaEventSynchronize(event_)); }

  bool is_reached() override { return is_ready(cudaEventQuery(event_)); }

  double milliseconds_to(GpuEvent& later) override {
    float time = 0;
    require(cudaEventElapsedTime(&time, event_, static_cast<Event&>(later).event_));
    return time;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

}  // namespace

cudaStream_t current_stream() { return stream_of(driver::current_stream); }

namespace driver {

/// That of the default stream may be asked for before a GPU is open.
intptr_t handle_of(int stream) {
  return stream == 0 ? 0 : reinterpret_cast<intptr_t>(stream_of(stream));
}

std::unique_ptr<GpuEvent> make_event(bool keeps_time) {
  return std::make_unique<Event>(keeps_time);
}

bool upload(const std::byte* from, std::byte* to, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, cuda::current_stream()));
  // Pageable memory has been staged by now.
  cudaPointerAttributes source{};
  require(cudaPointerGetAttributes(&source, from));
  return source.type == cudaMemoryTypeUnregistered;
}

void download(const std::byte* from, std::byte* to, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, cuda::current_stream()));
  wait(current_stream);
}

void copy(const std::byte* from, std::byte* to, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, cuda::current_stream()));
}

bool is_idle(int stream) { return is_ready(cudaStreamQuery(stream_of(stream))); }

void wait(int stream) { require(cudaStreamSynchronize(stream_of(stream))); }

void wait_for_all() {
  select();
  require(cudaDeviceSynchronize());
}

void hand_over(intptr_t handle) {
  Event reached(false);
  reached.record(current_stream);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes a stream as a number
  reached.hold_back(reinterpret_cast<cudaStream_t>(handle));
}

}  // namespace driver
}  // namespace umiak::cuda
