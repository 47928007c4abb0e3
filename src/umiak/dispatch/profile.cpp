#include "umiak/dispatch/profile.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <mutex>
#include <sstream>
#include <utility>

#include "umiak/dispatch/tensor.h"

namespace umiak {
namespace {

std::mutex profile_mutex;
Profile profile;

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string describe(std::span<const Tensor* const> inputs) {
  std::ostringstream text;
  const char* separator = "";
  for (const Tensor* input : inputs) {
    text << std::exchange(separator, ", ") << input->dtype() << input->shape();
  }
  return std::move(text).str();
}

}  // namespace

void set_profiling(Profiling level) { Stopwatch::level_ = level; }

Profile take_profile() {
  const std::scoped_lock lock(profile_mutex);
  return std::exchange(profile, {});
}

Event* Stopwatch::start(Event::Kind kind, std::string_view name,
                        std::span<const Tensor* const> inputs) {
  return new Event{kind, std::string(name),
                   level_ == Profiling::TimesAndShapes ? describe(inputs) : "", syscall(SYS_gettid),
                   now()};
}

void Stopwatch::Stop::operator()(Event* event) const noexcept {
  const std::unique_ptr<Event> owned(event);
  event->end = now();
  const std::scoped_lock lock(profile_mutex);
  try {
    if (profile.events.size() < Profile::kMostEvents) {
      return profile.events.push_back(std::move(*event));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it counts as dropped
  }
  ++profile.dropped;
}

}  // namespace umiak
