// Each task is offered to one worker, so that successive kernels find their data in the same core's
// cache. Whoever is done first takes the offers that still stand: a worker that is asleep, or has
// lost its core, keeps nobody waiting.

#include "umiak/core/thread_pool.h"

#include <omp.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "umiak/core/parallel.h"

namespace umiak {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A thread stays awake for so long, which spans the Python between two kernels.
constexpr auto kPatience = 300us;
/// Longer than the kernels between two convolutions take.
constexpr auto kFollowed = 20ms;

constinit thread_local Clock::time_point follows_until;

/// Yields meanwhile. A thread that shares its core thus gives it up between tasks, and is seldom
/// interrupted in one.
void wait_while(const std::atomic<unsigned>& word, unsigned value) {
  const Clock::time_point bedtime = Clock::now() + kPatience;
  while (word == value && Clock::now() < bedtime) std::this_thread::yield();
  word.wait(value);
}

/// Under OMP_PROC_BIND a new thread inherits the one core that OpenMP has left to its parent.
void take_openmp_place(int worker) {
  if (omp_get_num_places() == 0) return;
  const int place = worker % omp_get_num_places();
  std::vector<int> ids(static_cast<size_t>(omp_get_place_num_procs(place)));
  omp_get_place_proc_ids(place, ids.data());
  cpu_set_t cores{};
  for (const int id : ids) CPU_SET(id, &cores);
  sched_setaffinity(0, sizeof(cores), &cores);
}

/// Serves one caller at a time, and lasts as long as the process.
class Pool {
 public:
  void run(int count, FunctionRef<void(int)> task) {
    for (; size_ < count; ++size_) std::thread(&Pool::serve, this, size_).detach();
    task_ = &task;
    count_ = count;
    unfinished_ = count;
    next_ = 1;
    for (int i = 1; i < count; ++i) ++offers_[i].turn;
    for (int i = 1; i < count; ++i) offers_[i].turn.notify_one();
    task(0);
    unsigned done = 1;
    for (int i = count - 1; i > 0; --i) done += take(i);
    for (unsigned left = unfinished_ -= done; left != 0; left = unfinished_) {
      wait_while(unfinished_, left);
    }
  }

  Pool* next_idle = nullptr;

 private:
  struct alignas(64) Offer {
    /// Odd while the offer stands. It only grows, so a worker that wakes too late for one task
    /// stays up for the next.
    std::atomic<unsigned> turn;
  };

  /// Returns 1 if the task was still on offer, and has now been run.
  unsigned take(int index) {
    unsigned turn = offers_[index].turn;
    if (turn % 2 == 0 || !offers_[index].turn.compare_exchange_strong(turn, turn + 1)) return 0;
    (*task_)(index);
    return 1;
  }

  [[noreturn]] void serve(int index) {
    take_openmp_place(index);
    for (;;) {
      const unsigned turn = offers_[index].turn;
      if (turn % 2 == 0) wait_while(offers_[index].turn, turn);
      unsigned done = take(index);
      if (done == 0) continue;
      // The caller stays until `done` is reported.
      for (int other = next_++; other < count_; other = next_++) done += take(other);
      if ((unfinished_ -= done) == 0) unfinished_.notify_one();
    }
  }

  int size_ = 1;
  const FunctionRef<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<unsigned> unfinished_;
  /// The next offer for a worker to try when it is done with its own.
  std::atomic<int> next_;
  std::array<Offer, kMostThreads> offers_;
};

/// A pool that no other caller has. There are as many as there have been callers at once.
class Lease {
 public:
  Lease() {
    const std::scoped_lock lock(mutex);
    pool_ = idle != nullptr ? std::exchange(idle, idle->next_idle) : new Pool;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::scoped_lock lock(mutex);
    pool_->next_idle = std::exchange(idle, pool_);
  }

  Pool* operator->() const { return pool_; }

 private:
  static inline std::mutex mutex;
  static inline Pool* idle = nullptr;
  Pool* pool_;
};

}  // namespace

void follow_openmp_team() { follows_until = Clock::now() + kFollowed; }

void run_tasks(int count, FunctionRef<void(int)> task) {
  if (Clock::now() >= follows_until) return Lease()->run(count, task);
  // Always the whole team: libgomp ends and restarts workers when its size changes.
#pragma omp parallel for num_threads(thread_count()) schedule(static, 1)
  for (int i = 0; i < count; ++i) task(i);
}

}  // namespace umiak
