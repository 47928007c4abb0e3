// What `umiak.device` asks of the GPU.

#include "umiak/core/gpu.h"

#include "bindings/machinery/api.h"
#include "umiak/dispatch/fusion/streams.h"
#include "umiak/kernels/backend.h"

namespace umiak::python {
namespace {

nb::dict memory_figures() {
  const GpuMemory memory = gpu().memory();
  nb::dict bytes;
  bytes["allocated"] = memory.allocated;
  bytes["peak_allocated"] = memory.peak_allocated;
  bytes["reserved"] = memory.reserved;
  bytes["peak_reserved"] = memory.peak_reserved;
  return bytes;
}

nb::dict properties_of(Place place) {
  const GpuProperties properties = gpu().properties(place.index);
  nb::dict named;
  named["name"] = to_python(properties.name);
  named["uuid"] = to_python(properties.uuid);
  named["major"] = properties.major;
  named["minor"] = properties.minor;
  named["total_memory"] = properties.total_memory;
  named["multi_processor_count"] = properties.multiprocessors;
  return named;
}

const Family kGpu([](Api& api) {
  api.internal("gpu_count()", "Returns how many GPUs can be used.",
               [] { return int64_t{find_gpu() != nullptr ? gpu().device_count() : 0}; });
  api.internal("gpu_is_loaded()", "Returns whether anything has asked for a GPU and got one.",
               [] { return loaded_gpu != nullptr; });
  api.internal("local_rank()", "Returns this process's number among its job's ranks on this host.",
               [] { return int64_t{local_rank()}; });
  api.internal("load_gpu(path)", "Loads a GPU backend other than the installed one.",
               [](const std::string& path) { load_gpu(path); });
  api.internal("gpu_properties(place)", "Returns a GPU's name and sizes.", properties_of);
  api.internal("gpu_versions()", "Returns the version numbers of CUDA and cuDNN.", [] {
    const GpuVersions versions = gpu().versions();
    return std::vector<int64_t>{versions.cuda, versions.cudnn};
  });
  api.internal("gpu_synchronize(place)", "Waits for the GPU, and raises what its kernels met.",
               [](Place place) {
                 gpu().claim(place);
                 compute_gpu_values();
                 gpu().synchronize();
               });
  api.internal("gpu_memory(place)", "Returns the GPU allocator's byte counts.", [](Place place) {
    gpu().claim(place);
    return memory_figures();
  });
  api.internal("gpu_reset_peak(place, reserved)", "Starts one of the two peaks anew.",
               [](Place place, bool reserved) {
                 gpu().claim(place);
                 reserved ? gpu().reset_peak_reserved() : gpu().reset_peak_allocated();
               });
  api.internal("gpu_release_cache()", "Returns unused GPU memory to the driver.",
               [] { gpu().release_cache(); });
  api.internal("allow_tf32(products, convolutions)", "Says where float32 may be rounded to TF32.",
               [](bool products, bool convolutions) {
                 gpu_settings.tf32_products = products;
                 gpu_settings.tf32_convolutions = convolutions;
               });
  api.internal("has_hidden_layout(x)", "Returns whether a tensor lies channels-last unseen.",
               [](const Tensor& x) { return x.has_hidden_layout(); });
  api.internal("missing_kernels(place)", "Returns the names of the kernels that a place lacks.",
               [](Place place) {
                 const std::vector<std::string_view> names = missing_kernels(backend_for(place));
                 return std::vector<std::string>(names.begin(), names.end());
               });
});

}  // namespace
}  // namespace umiak::python
