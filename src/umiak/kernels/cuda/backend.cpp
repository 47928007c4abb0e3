#include "umiak/kernels/cuda/backend.h"

#include <cstdlib>
#include <mutex>

#include "umiak/kernels/cuda/alarm.h"

namespace umiak::cuda {
namespace {

class Cuda final : public GpuBackend {
 public:
  Cuda() {
    install(static_cast<ActivationKernels&>(*this));
    install(static_cast<ConvolutionKernels&>(*this));
    install(static_cast<CopyKernels&>(*this));
    install(static_cast<ElementwiseKernels&>(*this));
    install(static_cast<FftKernels&>(*this));
    install(static_cast<IndexingKernels&>(*this));
    install(static_cast<LinalgKernels&>(*this));
    install(static_cast<MatmulKernels&>(*this));
    install(static_cast<NormKernels&>(*this));
    install(static_cast<NormalizationKernels&>(*this));
    install(static_cast<OptimizerKernels&>(*this));
    install(static_cast<PoolingKernels&>(*this));
    install(static_cast<RandomKernels&>(*this));
    install(static_cast<RecurrentKernels&>(*this));
    install(static_cast<ReductionKernels&>(*this));
    install(static_cast<SoftmaxKernels&>(*this));
    install(static_cast<SortingKernels&>(*this));
    install(static_cast<SparseKernels&>(*this));
  }

  int device_count() override { return count_; }
  GpuProperties properties(int index) override { return driver::properties(index); }
  GpuVersions versions() override { return driver::versions(); }

  void claim(Place place) override {
    if (index_ == kNone) open(place.index);
    Check{"device"}.value(place.index == index_, "a process computes on one GPU, and this one has ",
                          this->place(), "; start another for ", place);
  }

  std::byte* allocate(size_t bytes, Place place) override {
    if (place.is_gpu()) claim(place);
    if (bytes == 0) return nullptr;
    std::byte* data = place.is_gpu() ? driver::allocate(bytes) : driver::allocate_pinned(bytes);
    if (data == nullptr) {
      Check{"allocate"}.fail(ErrorKind::Memory, "cannot allocate ", bytes, " bytes on ", place,
                             "; tensors hold ", allocated_.load(), " on the GPU");
    }
    if (place.is_gpu()) {
      const int64_t held = allocated_ += static_cast<int64_t>(bytes);
      int64_t peak = peak_;
      while (held > peak && !peak_.compare_exchange_weak(peak, held)) {
      }
    }
    return data;
  }

  void release(std::byte* data, size_t bytes, Place place) noexcept override {
    if (!place.is_gpu()) return driver::release_pinned(data);
    allocated_ -= static_cast<int64_t>(bytes);
    driver::release(data);
  }

  void upload(const std::byte* from, std::byte* to, size_t bytes) override {
    if (bytes > 0) driver::upload(from, to, bytes);
  }

  void download(const std::byte* from, std::byte* to, size_t bytes) override {
    bytes > 0 ? driver::download(from, to, bytes) : driver::wait();
    throw_fault();
  }

  void synchronize() override {
    if (index_ == kNone) return;
    driver::wait();
    throw_fault();
  }

  void hand_over(intptr_t stream) override { driver::hand_over(stream); }

  GpuMemory memory() override {
    return {allocated_, peak_, driver::reserved(), driver::peak_reserved()};
  }
  void reset_peak_allocated() override { peak_ = allocated_.load(); }
  void reset_peak_reserved() override { driver::reset_peak_reserved(); }
  void release_cache() override {
    if (index_ != kNone) driver::release_cache();
  }

  Place place() const { return {Device::Gpu, index_}; }
  FaultSlot fault_slot() const {
    return {fault_, reinterpret_cast<int*>(driver::address(claimed_))};
  }

 private:
  static constexpr int16_t kNone = -1;

  void open(int16_t index) {
    const std::scoped_lock lock(mutex_);
    if (index_ != kNone) return;
    driver::open(index);
    std::byte* record = driver::allocate_pinned(sizeof(Fault));
    claimed_ = driver::allocate(sizeof(int));
    if (record == nullptr || claimed_ == nullptr) {
      Check{"device"}.fail(ErrorKind::Memory, "the GPU has no memory left");
    }
    fault_ = new (record) Fault;
    rearm();
    index_ = index;
  }

  void rearm() {
    const int unclaimed = 0;
    fault_->describe = nullptr;
    driver::upload(reinterpret_cast<const std::byte*>(&unclaimed), claimed_, sizeof(int));
  }

  void throw_fault() {
    const std::scoped_lock lock(mutex_);
    if (fault_->describe == nullptr) return;
    const Fault fault = *fault_;
    rearm();
    fault.describe(Check{fault.op.data()}, fault);
  }

  int count_ = driver::device_count();
  std::atomic<int16_t> index_ = kNone;
  std::atomic<int64_t> allocated_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::mutex mutex_;
  Fault* fault_ = nullptr;
  std::byte* claimed_ = nullptr;
};

Cuda& instance() {
  // Never destroyed: tensors held by static objects may be freed after it would be.
  static auto* const cuda = new Cuda;
  return *cuda;
}

}  // namespace

const Backend& kernels() { return instance(); }
Place here() { return instance().place(); }
FaultSlot fault_slot() { return instance().fault_slot(); }

void finish_launch() {
  static const bool kBlocking = [] {
    const char* setting = std::getenv("CUDA_LAUNCH_BLOCKING");
    return setting != nullptr && std::string_view(setting) == "1";
  }();
  driver::check_launch();
  if (kBlocking) instance().synchronize();
}

}  // namespace umiak::cuda

/// This library has its own copy of `core/`, which learns of the GPU here.
extern "C" [[gnu::visibility("default")]] umiak::Gpu* umiak_open_gpu() {
  return umiak::loaded_gpu = &umiak::cuda::instance();
}
