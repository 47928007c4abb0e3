#pragma once

// The time that executors spend in each type of operation.

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace umiak {

struct Timing {
  int64_t calls = 0;
  double seconds = 0;
  double shortest = 0;
  double longest = 0;
};

using Profile = std::map<std::string, Timing>;

/// Starts or stops timing, in all threads.
void set_profiling(bool on);

/// Returns what has been timed, and forgets it.
Profile take_profile();

/// Times its own life, if profiling is on.
class Stopwatch {
 public:
  explicit Stopwatch(const std::string& type);
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch();

 private:
  const std::string& type_;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace umiak
