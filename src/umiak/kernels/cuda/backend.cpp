#include "umiak/kernels/cuda/backend.h"

#include <bit>
#include <cstdlib>
#include <list>
#include <mutex>

#include "umiak/kernels/cuda/alarm.h"

namespace umiak::cuda {
namespace {

/// A stream that is at least as far behind as each of `streams` is now.
int stream_behind(StreamSet streams) {
  if (std::has_single_bit(streams)) return std::countr_zero(streams);
  const std::unique_ptr<GpuEvent> reached = driver::make_event(false);
  for (; streams != 0; streams &= streams - 1) {
    reached->record(std::countr_zero(streams));
    reached->hold_back(driver::kFreeingStream);
  }
  return driver::kFreeingStream;
}

/// The owners of other libraries' memory that queued work may still use.
class Loans {
 public:
  void add(std::shared_ptr<void> owner, StreamSet users) {
    Loan loan{std::move(owner), driver::make_event(false)};
    loan.end->record(stream_behind(users));
    const std::scoped_lock lock(mutex_);
    loans_.push_back(std::move(loan));
  }

  void return_ended() {
    // An owner may need Python's lock, so it goes after this one has.
    std::list<Loan> ended;
    const std::scoped_lock lock(mutex_);
    for (auto next = loans_.begin(); next != loans_.end();) {
      const auto loan = next++;
      if (loan->end->is_reached()) ended.splice(ended.end(), loans_, loan);
    }
  }

 private:
  struct Loan {
    std::shared_ptr<void> owner;
    std::unique_ptr<GpuEvent> end;
  };

  std::mutex mutex_;
  std::list<Loan> loans_;
};

const GpuSettings* given_settings = nullptr;

class Cuda final : public GpuBackend {
 public:
  Cuda() {
    install(static_cast<ActivationKernels&>(*this));
    install(static_cast<ConvolutionKernels&>(*this));
    install(static_cast<CopyKernels&>(*this));
    install(static_cast<ElementwiseKernels&>(*this));
    install(static_cast<FftKernels&>(*this));
    install(static_cast<GpuKernels&>(*this));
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

  // These two fail only where the process has lost its GPU, and the memory with it.

  void release(std::byte* data, size_t bytes, Place place, StreamSet users) noexcept override try {
    if (!place.is_gpu()) return driver::release_pinned(data);
    allocated_ -= static_cast<int64_t>(bytes);
    driver::release(data, bytes, stream_behind(users));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  void give_back(std::shared_ptr<void> owner, StreamSet users) noexcept override try {
    loans_.add(std::move(owner), users);
    loans_.return_ended();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

  void upload(const std::byte* from, std::byte* to, size_t bytes) override {
    if (bytes > 0 && !driver::upload(from, to, bytes)) synchronize(driver::current_stream);
  }

  void download(const std::byte* from, std::byte* to, size_t bytes) override {
    if (bytes == 0) return synchronize(driver::current_stream);
    wait([&] { driver::download(from, to, bytes); });
  }

  void synchronize() override {
    wait([] { driver::wait_for_all(); });
  }
  void synchronize(int stream) override {
    wait([&] { driver::wait(stream); });
  }
  void synchronize(GpuEvent& event) override {
    wait([&] { event.wait(); });
  }
  int64_t wait_count() override { return waits_; }

  int next_stream(bool is_urgent) override {
    const int turn = static_cast<int>(turns_[is_urgent ? 1 : 0]++ % driver::kStreamsOfAKind);
    return driver::kFirstUrgentStream - (is_urgent ? 0 : driver::kStreamsOfAKind) + turn;
  }
  int current_stream() override { return driver::current_stream; }
  void set_stream(int stream) override { driver::current_stream = stream; }
  bool is_idle(int stream) override { return driver::is_idle(stream); }
  intptr_t handle_of(int stream) override { return driver::handle_of(stream); }
  std::unique_ptr<GpuEvent> make_event(bool keeps_time) override {
    return driver::make_event(keeps_time);
  }
  void hand_over(intptr_t handle) override { driver::hand_over(handle); }

  GpuMemory memory() override {
    return {allocated_, peak_, driver::reserved(), driver::peak_reserved()};
  }
  void reset_peak_allocated() override { peak_ = allocated_.load(); }
  void reset_peak_reserved() override { driver::reset_peak_reserved(); }
  void release_cache() override {
    if (index_ != kNone) driver::release_cache();
  }

  Place place() const { return {Device::Gpu, index_}; }

 private:
  static constexpr int16_t kNone = -1;

  void open(int16_t index) {
    const std::scoped_lock lock(mutex_);
    if (index_ != kNone) return;
    driver::open(index);
    index_ = index;
  }

  void wait(FunctionRef<void()> until_done) {
    if (index_ == kNone) return;
    ++waits_;
    given_settings->run_wait(until_done);
    loans_.return_ended();
    throw_fault();
  }

  int count_ = driver::device_count();
  std::atomic<int16_t> index_ = kNone;
  std::atomic<int64_t> allocated_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::atomic<int64_t> waits_ = 0;
  std::array<std::atomic<unsigned>, 2> turns_{};
  std::mutex mutex_;
  Loans loans_;
};

Cuda& instance() {
  // Never destroyed: tensors held by static objects may be freed after it would be.
  static auto* const cuda = new Cuda;
  return *cuda;
}

}  // namespace

const Backend& kernels() { return instance(); }
const GpuSettings& settings() { return *given_settings; }
Place here() { return instance().place(); }

void finish_launch() {
  static const bool kBlocking = [] {
    const char* setting = std::getenv("CUDA_LAUNCH_BLOCKING");
    return setting != nullptr && std::string_view(setting) == "1";
  }();
  if (!kBlocking) return;
  driver::wait(driver::current_stream);
  throw_fault();
}

}  // namespace umiak::cuda

/// This library has its own copy of `core/`, which learns of the GPU here.
extern "C" [[gnu::visibility("default")]] umiak::Gpu* umiak_open_gpu(
    const umiak::GpuSettings* settings) {
  umiak::cuda::given_settings = settings;
  return umiak::loaded_gpu = &umiak::cuda::instance();
}
