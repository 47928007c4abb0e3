// Fused kernels, from NVRTC's machine code.

#include "umiak/kernels/cuda/fused/module.h"
#include "umiak/kernels/cuda/fused/nvrtc.h"
#include "umiak/kernels/cuda/launch.h"
#include "umiak/kernels/cuda/nvidia/status.h"

namespace umiak::cuda::fused {
namespace {

class Library final : public Module {
 public:
  /// The driver may read the code for as long as the library is loaded.
  explicit Library(std::string cubin) : cubin_(std::move(cubin)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  ~Library() override {
    if (library_ == nullptr) return;
    cudaDeviceSynchronize();
    cudaLibraryUnload(library_);
  }

  void load() {
    driver::select();
    succeed(cudaLibraryLoadData, &library_, cubin_.data(), nullptr, nullptr, 0U, nullptr, nullptr,
            0U);
    succeed(cudaLibraryGetKernel, &kernel_, library_, "umiak_fused");
    // Loading is lazy, and a refusal must come now.
    cudaFuncAttributes attributes{};
    succeed([&] { return cudaFuncGetAttributes(&attributes, function()); });
  }

  void launch(const Arguments& given) const override {
    const int64_t blocks = divide_up(given.items, kBlock >> given.team_bits);
    Check{"gpu"}.value(blocks <= INT32_MAX, "cannot run ", given.items, " items in one kernel");
    void* argument = const_cast<Arguments*>(&given);
    const cudaStream_t stream = current_stream();
    succeed([&] {
      return cudaLaunchKernel(function(), static_cast<unsigned>(blocks), kBlock, &argument, 0,
                              stream);
    });
    finish_launch();
  }

 private:
  const void* function() const { return kernel_; }

  std::string cubin_;
  cudaLibrary_t library_ = nullptr;
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace

bool has_compiler() { return has_nvrtc(); }

std::shared_ptr<const Module> build(const Program& program) {
  static const GpuProperties kCard = driver::properties(here().index);
  std::string cubin = cubin_of(source_of(program), 10 * kCard.major + kCard.minor);
  if (cubin.empty()) return nullptr;
  auto library = std::make_shared<Library>(std::move(cubin));
  try {
    library->load();
  } catch (const Error& error) {
    report_refusal(error.what());
    return nullptr;
  }
  return library;
}

}  // namespace umiak::cuda::fused
