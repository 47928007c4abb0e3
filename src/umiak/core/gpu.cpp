#include "umiak/core/gpu.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr Check kCheck{"device"};
constexpr const char* kNoGpu = "cannot use a GPU: ";

void load_installed() {
  Dl_info self{};
  dladdr(&loaded_gpu, &self);
  const auto path = std::filesystem::path(self.dli_fname).replace_filename("lib/libumiak_cuda.so");
  kCheck.value(exists(path), kNoGpu, "umiak was built without its CUDA backend");
  // Asking this first spares a machine without a GPU the loading of NVIDIA's large libraries.
  kCheck.value(dlopen("libcuda.so.1", RTLD_LAZY) != nullptr, kNoGpu,
               "no NVIDIA driver is installed");
  load_gpu(path);
}

/// Empty if the backend was loaded.
const std::string& why_there_is_none() {
  static const std::string kReason = [] {
    try {
      load_installed();
      return std::string();
    } catch (const Error& error) {
      return std::string(error.what());
    }
  }();
  return kReason;
}

}  // namespace

void load_gpu(const std::string& path) {
  kCheck.value(loaded_gpu == nullptr, "a GPU backend is loaded already");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* open = library != nullptr ? dlsym(library, "umiak_open_gpu") : nullptr;
  if (open == nullptr) kCheck.fail(ErrorKind::Value, kNoGpu, dlerror());
  loaded_gpu = reinterpret_cast<Gpu* (*)(const GpuSettings*)>(open)(&gpu_settings);
}

Gpu* find_gpu() {
  if (loaded_gpu == nullptr) why_there_is_none();
  return loaded_gpu;
}

int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return std::stoi(value);
  }
  return 0;
}

Place own_gpu() {
  if (process_place().is_gpu()) return process_place();
  const int count = find_gpu() != nullptr ? gpu().device_count() : 1;
  return {Device::Gpu, static_cast<int16_t>(local_rank() % count)};
}

Gpu& gpu() {
  Gpu* found = find_gpu();
  if (found == nullptr) throw Error(ErrorKind::Value, why_there_is_none());
  return *found;
}

}  // namespace umiak
