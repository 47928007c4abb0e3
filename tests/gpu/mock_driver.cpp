// A GPU for tests, on which the CUDA backend's kernels run on the host. Its addresses are ones that
// no process can map, so code that reads a GPU tensor directly crashes here as it would there. Its
// streams put their work off for as long as they may, so a missing wait or an early free shows.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>

#include "umiak/kernels/cuda/launch.h"

namespace umiak::cuda {
namespace {

constexpr uintptr_t kMark = uintptr_t{1} << 62;
constexpr int64_t kCapacity = int64_t{12} << 30;
/// Follows each allocation, to show a write past its end. As a float it is NaN.
constexpr size_t kFence = 64;
constexpr int kUnset = 0xFF;
/// A stream catches up when it has this much work, or this many bytes to free.
constexpr size_t kMostQueued = 256;
constexpr int64_t kMostUnfreed = int64_t{64} << 20;

struct Stream {
  std::deque<std::function<void()>> queue;
  int64_t done = 0;
  int64_t unfreed = 0;

  int64_t end() const { return done + std::ssize(queue); }

  /// Each question moves it on a little, so that a loop of them ends.
  bool has_reached(int64_t count) {
    if (done >= count) return true;
    run_until(done + 1);
    return false;
  }

  /// Goes on past a kernel that fails, since later work may hold addresses that will not last.
  void run_until(int64_t count) {
    std::exception_ptr failure;
    while (done < count) {
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      ++done;
      try {
        work();
      } catch (const Error&) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }
};

struct Card {
  std::recursive_mutex mutex;
  std::array<Stream, driver::kStreams> streams;
  std::set<const std::byte*> pinned;
  int64_t held = 0;
  int64_t peak = 0;
};

Card& card() {
  static auto* const instance = new Card;
  return *instance;
}

auto locked() { return std::unique_lock(card().mutex); }

void enqueue_on(int number, std::function<void()> work) {
  const auto lock = locked();
  Stream& stream = card().streams[number];
  stream.queue.push_back(std::move(work));
  if (stream.queue.size() > kMostQueued || stream.unfreed > kMostUnfreed) driver::wait(number);
}

class Event final : public GpuEvent {
 public:
  void record(int stream) override {
    const auto lock = locked();
    enqueue_on(stream, [time = time_] { *time = Clock::now(); });
    stream_ = &card().streams[stream];
    count_ = stream_->end();
  }

  void hold_back(int stream) override {
    enqueue_on(stream, [other = stream_, count = count_] { other->run_until(count); });
  }

  bool is_reached() override {
    const auto lock = locked();
    return stream_->has_reached(count_);
  }

  void wait() override {
    const auto lock = locked();
    stream_->run_until(count_);
  }

  double milliseconds_to(GpuEvent& later) override {
    const auto taken = *static_cast<Event&>(later).time_ - *time_;
    return std::chrono::duration<double, std::milli>(taken).count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  Stream* stream_ = card().streams.data();
  int64_t count_ = 0;
  std::shared_ptr<Clock::time_point> time_ = std::make_shared<Clock::time_point>();
};

std::byte* with_mark(const std::byte* data, uintptr_t mark) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>((reinterpret_cast<uintptr_t>(data) & ~kMark) | mark);
}

}  // namespace

void mock::enqueue(std::function<void()> work) {
  enqueue_on(driver::current_stream, std::move(work));
}

namespace driver {

int device_count() { return 2; }

/// As under Slurm, a process may see its cards under other numbers.
GpuProperties properties(int index) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const int first = visible != nullptr && *visible != 0 ? std::stoi(visible) : 0;
  return {"umiak's mock GPU", "mock-" + std::to_string(first + index), 9, 0, kCapacity, 1};
}

GpuVersions versions() { return {13000, 90000}; }
void open(int /*index*/) {}
void select() {}
intptr_t handle_of(int stream) { return stream; }
std::unique_ptr<GpuEvent> make_event(bool /*keeps_time*/) { return std::make_unique<Event>(); }

std::byte* allocate(size_t bytes) {
  const auto lock = locked();
  const auto fits = [&] { return bytes <= static_cast<size_t>(kCapacity - card().held); };
  if (!fits()) release_cache();
  if (!fits()) return nullptr;
  auto* data = static_cast<std::byte*>(operator new(bytes + kFence, std::align_val_t{256}));
  std::memset(data, kUnset, bytes + kFence);
  card().peak = std::max(card().peak, card().held += static_cast<int64_t>(bytes));
  return with_mark(data, kMark);
}

void release(std::byte* marked, size_t bytes, int stream) {
  const auto lock = locked();
  const auto size = static_cast<int64_t>(bytes);
  card().streams[stream].unfreed += size;
  enqueue_on(stream, [=, data = address(marked)] {
    if (std::count(data + bytes, data + bytes + kFence, std::byte{kUnset}) != kFence) std::abort();
    card().streams[stream].unfreed -= size;
    card().held -= size;
    // Larger blocks go back to the system, and a read of them crashes.
    std::fill_n(static_cast<volatile std::byte*>(data), std::min<size_t>(bytes, 4096),
                std::byte{kUnset});
    operator delete(data, std::align_val_t{256});
  });
}

std::byte* allocate_pinned(size_t bytes) {
  const auto lock = locked();
  auto* data = static_cast<std::byte*>(std::malloc(bytes));
  card().pinned.insert(data);
  return data;
}

void release_pinned(std::byte* data) {
  const auto lock = locked();
  card().pinned.erase(data);
  std::free(data);
}

std::byte* address(const std::byte* data) { return with_mark(data, 0); }

bool upload(const std::byte* from, std::byte* to, size_t bytes) {
  const auto lock = locked();
  if (card().pinned.contains(from)) return (driver::copy(from, address(to), bytes), false);
  mock::enqueue([staged = std::vector<std::byte>(from, from + bytes), to] {
    std::ranges::copy(staged, address(to));
  });
  return true;
}

void download(const std::byte* from, std::byte* to, size_t bytes) {
  driver::copy(address(from), to, bytes);
  wait(current_stream);
}

void copy(const std::byte* from, std::byte* to, size_t bytes) {
  // CUDA's result is undefined for memory that overlaps.
  if (from != to && from < to + bytes && to < from + bytes) std::abort();
  mock::enqueue([=] { std::memmove(to, from, bytes); });
}

bool is_idle(int stream) {
  const auto lock = locked();
  return card().streams[stream].has_reached(card().streams[stream].end());
}

void wait(int stream) {
  const auto lock = locked();
  card().streams[stream].run_until(card().streams[stream].end());
}

void wait_for_all() {
  for (int stream = kStreams - 1; stream >= 0; --stream) wait(stream);
}

/// The other library is on the host.
void hand_over(intptr_t /*handle*/) { wait(current_stream); }

int64_t reserved() { return card().held; }
int64_t peak_reserved() { return card().peak; }
void reset_peak_reserved() { card().peak = card().held; }
void release_cache() { wait_for_all(); }

}  // namespace driver
}  // namespace umiak::cuda

/// For the mock of NCCL.
extern "C" [[gnu::visibility("default")]] void umiak_mock_upload(int stream, const std::byte* from,
                                                                 std::byte* to, size_t bytes) {
  namespace driver = umiak::cuda::driver;
  const int before = std::exchange(driver::current_stream, stream);
  driver::upload(from, to, bytes);
  driver::current_stream = before;
}
