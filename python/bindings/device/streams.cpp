// What `umiak.device.Stream` and `Event` stand on. A stream is its number.

#include <nanobind/stl/unique_ptr.h>

#include "bindings/machinery/api.h"
#include "bindings/machinery/gil.h"
#include "umiak/core/gpu.h"
#include "umiak/dispatch/fusion/streams.h"

namespace umiak::python {
namespace {

void wait_unlocked(FunctionRef<void()> wait) {
  if (PyGILState_Check() == 0) return wait();
  const Unlocked unlocked;
  wait();
}

const Family kStreams([](Api& api) {
  gpu_settings.run_wait = wait_unlocked;

  nb::class_<GpuEvent>(api.module(), "GpuEvent", "A point in a stream's work.")
      .def_static("make", [](bool keeps_time) { return gpu().make_event(keeps_time); })
      .def("record",
           [](GpuEvent& self, int stream) {
             compute_gpu_values();
             self.record(stream);
           })
      .def("hold_back", &GpuEvent::hold_back)
      .def("is_reached", &GpuEvent::is_reached)
      .def("synchronize", [](GpuEvent& self) { gpu().synchronize(self); })
      .def("milliseconds_to", &GpuEvent::milliseconds_to);

  api.internal("gpu_claim(place)", "Makes a GPU the one that this process computes on.",
               [](Place place) { gpu().claim(place); });
  api.internal("next_stream(is_urgent)", "Returns the next stream of a priority.",
               [](bool is_urgent) { return int64_t{gpu().next_stream(is_urgent)}; });
  api.internal("current_stream()", "Returns the stream that takes this thread's work.",
               [] { return int64_t{gpu().current_stream()}; });
  api.internal("set_stream(stream)", "Has a stream take this thread's work.",
               [](int64_t stream) { switch_stream(static_cast<int>(stream)); });
  api.internal("stream_handle(stream)", "Returns a stream's cudaStream_t.",
               [](int64_t stream) { return int64_t{gpu().handle_of(static_cast<int>(stream))}; });
  api.internal("stream_is_idle(stream)", "Returns whether a stream has done its work.",
               [](int64_t stream) {
                 compute_gpu_values();
                 return gpu().is_idle(static_cast<int>(stream));
               });
  api.internal("synchronize_stream(stream)", "Waits for a stream, and raises what kernels met.",
               [](int64_t stream) {
                 compute_gpu_values();
                 gpu().synchronize(static_cast<int>(stream));
               });
  api.internal("use_on_stream(x, stream)",
               "Keeps a tensor's memory from being used again before a stream is done with it.",
               [](const Tensor& x, int64_t stream) {
                 x.array().storage()->use_on(static_cast<int>(stream));
               });
  api.internal("gpu_wait_count()", "Returns how often the host has waited for the GPU.",
               [] { return gpu().wait_count(); });
});

}  // namespace
}  // namespace umiak::python
