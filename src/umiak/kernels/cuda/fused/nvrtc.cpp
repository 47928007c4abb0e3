#include "umiak/kernels/cuda/fused/nvrtc.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <span>

#include "umiak/kernels/cuda/fused/disk_cache.h"

namespace umiak::cuda::fused {
namespace {

namespace fs = std::filesystem;

/// terms.h, with all that it includes.
constexpr const char* kHeaders =
#include "fused_headers.inc"
    ;

void* open_file(const fs::path& path) {
  // NVRTC asks for its other half by name alone, which finds it only if it is loaded.
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(path.parent_path(), ignored)) {
    if (file.path().filename().string().starts_with("libnvrtc-builtins.so.")) {
      dlopen(file.path().c_str(), RTLD_NOW);
    }
  }
  return dlopen(path.c_str(), RTLD_NOW);
}

void* open_nvrtc() {
  constexpr const char* kName = "libnvrtc.so.13";
  if (const char* given = std::getenv("UMIAK_NVRTC")) {
    if (*given == 0) return nullptr;
    void* library = open_file(given);
    if (library == nullptr) report_refusal(dlerror());
    return library;
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_nvrtc), &self);
  void* in_wheel =
      open_file(fs::path(self.dli_fname).parent_path() / "../../nvidia/cu13/lib" / kName);
  return in_wheel != nullptr ? in_wheel : dlopen(kName, RTLD_NOW);
}

/// Null if there is no NVRTC, or it lacks the function.
void* find(const char* name) {
  static void* const kLibrary = open_nvrtc();
  return kLibrary != nullptr ? dlsym(kLibrary, name) : nullptr;
}

/// Returns whether it succeeded. The arguments have the types that nvrtc.h gives them, which the
/// mock GPU is built without.
template <class... Args>
bool call(const char* name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(find(name));
  return function != nullptr && function(args...) == 0;
}

/// A program's log or machine code, or else nothing.
std::string result_of(void* program, const char* get_size, const char* get) {
  size_t size = 0;
  std::string bytes(call(get_size, program, &size) ? size : 0, 0);
  return !bytes.empty() && call(get, program, bytes.data()) ? bytes : "";
}

std::string compile(const std::string& source, std::span<const char* const> options) {
  const char* const header = "umiak/kernels/cuda/fused/terms.h";
  void* program = nullptr;
  if (!call("nvrtcCreateProgram", &program, source.c_str(), "fused.cu", 1, &kHeaders, &header)) {
    return {};
  }
  std::string cubin;
  if (call("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data())) {
    cubin = result_of(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN");
  }
  if (cubin.empty()) {
    report_refusal(result_of(program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog"));
  }
  call("nvrtcDestroyProgram", &program);
  return cubin;
}

}  // namespace

bool has_nvrtc() {
  static const bool kHasIt = find("nvrtcGetCUBIN") != nullptr;
  return kHasIt;
}

std::string cubin_of(const std::string& source, int architecture) {
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  // A multiply-add across two ops would not round as they do alone.
  const std::array options{target.c_str(), "--fmad=false", "--std=c++20",
                           "--device-as-default-execution-space", "--no-cache"};
  int major = 0;
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  std::string key = std::to_string(major) + "." + std::to_string(minor);
  for (const char* option : options) key += option;
  return cached_on_disk(key + kHeaders + source, [&] { return compile(source, options); });
}

void report_refusal(const std::string& reason) {
  static std::once_flag once;
  std::call_once(once, [&] { std::cerr << "umiak: ops run unfused: " << reason.c_str() << '\n'; });
}

}  // namespace umiak::cuda::fused
