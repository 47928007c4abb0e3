#pragma once

// A log of when ops, gradient rules, a program's operations and fused regions ran, in all threads.

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace umiak {

class Tensor;

struct Event {
  enum class Kind : uint8_t { Op, Gradient, Operation, Fused };

  Kind kind;
  std::string name;
  /// The inputs' dtypes and shapes, if they were asked for.
  std::string inputs;
  int64_t thread;
  /// Nanoseconds of the monotonic clock.
  int64_t start;
  int64_t end = 0;
};

struct Profile {
  /// About 400 MB of them.
  static constexpr size_t kMostEvents = size_t{1} << 22;

  std::vector<Event> events;
  /// How many came after the log was full.
  int64_t dropped = 0;
};

enum class Profiling : uint8_t { Off, Times, TimesAndShapes };

void set_profiling(Profiling level);

/// Returns what has been logged, and forgets it.
Profile take_profile();

/// Logs its own life, if profiling is on.
class Stopwatch {
 public:
  Stopwatch(Event::Kind kind, std::string_view name, std::span<const Tensor* const> inputs = {})
      : event_(is_on() ? start(kind, name, inputs) : nullptr) {}

  static bool is_on() { return level_.load(std::memory_order_relaxed) != Profiling::Off; }

 private:
  friend void set_profiling(Profiling level);

  struct Stop {
    void operator()(Event* event) const noexcept;
  };

  [[gnu::cold]] static Event* start(Event::Kind kind, std::string_view name,
                                    std::span<const Tensor* const> inputs);

  static inline std::atomic<Profiling> level_;
  std::unique_ptr<Event, Stop> event_;
};

}  // namespace umiak
