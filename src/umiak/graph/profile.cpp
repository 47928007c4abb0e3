#include "umiak/graph/profile.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

namespace umiak {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<bool> is_profiling;
std::mutex profile_mutex;
Profile profile;

}  // namespace

void set_profiling(bool on) { is_profiling = on; }

Profile take_profile() {
  const std::scoped_lock lock(profile_mutex);
  return std::exchange(profile, {});
}

Stopwatch::Stopwatch(const std::string& type) : type_(type) {
  if (is_profiling.load(std::memory_order_relaxed)) start_ = Clock::now();
}

Stopwatch::~Stopwatch() {
  if (!start_) return;
  const double seconds = std::chrono::duration<double>(Clock::now() - *start_).count();
  const std::scoped_lock lock(profile_mutex);
  Timing& timing = profile[type_];
  timing.shortest = ++timing.calls == 1 ? seconds : std::min(timing.shortest, seconds);
  timing.longest = std::max(timing.longest, seconds);
  timing.seconds += seconds;
}

}  // namespace umiak
