#include "umiak/core/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "umiak/core/error.h"
#include "umiak/core/subnormals.h"
#include "umiak/core/thread_limit.h"
#include "umiak/core/thread_pool.h"

namespace umiak {
namespace {

std::atomic<int> configured_threads{omp_get_max_threads()};
thread_local int thread_limit = kMostThreads;

// Workers do not survive a fork, and a child that waits for libgomp's waits for ever.
std::atomic<bool> forked{false};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int thread_count() {
  return forked || omp_in_parallel() != 0 ? 1 : std::min(configured_threads.load(), thread_limit);
}

ThreadLimit::ThreadLimit(int count) : before_(std::exchange(thread_limit, count)) {}
ThreadLimit::~ThreadLimit() { thread_limit = before_; }

void set_thread_count(int count) {
  Check{"set_num_threads"}.value(count >= 1 && count <= kMostThreads, "needs 1 to ", kMostThreads,
                                 " threads, got ", count);
  configured_threads = count;
}

void detail::run_parallel(int64_t size, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t ranges = std::min<int64_t>(thread_count(), size / std::max<int64_t>(grain, 1));
  if (ranges <= 1) return body(0, size);

  std::mutex failing;
  std::exception_ptr failure;
  int64_t failed_range = ranges;
  const auto start = [&](int64_t range) {
    return size / ranges * range + std::min(range, size % ranges);
  };
  const bool flushes = FlushSubnormals::is_on();
  run_tasks(static_cast<int>(ranges), [&](int range) {
    try {
      const ThreadLimit alone(1);
      const FlushSubnormals flush(flushes);
      body(start(range), start(range + 1));
    } catch (...) {
      const std::scoped_lock lock(failing);
      if (range < failed_range) {
        failed_range = range;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace umiak
