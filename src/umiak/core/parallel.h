#pragma once

#include <cstdint>

#include "umiak/core/function_ref.h"

namespace umiak {

/// How many threads a kernel started here may use: one inside a kernel, and one in a forked child.
int thread_count();
void set_thread_count(int count);

namespace detail {
void run_parallel(int64_t size, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);
}

/// Calls `body(begin, end)` on ranges that together make [0, size), one range to a thread and none
/// shorter than `grain`. If bodies throw, the exception of the earliest range is thrown.
///
/// Where the ranges are cut depends on the thread count, so a result must not.
template <class Body>
void parallel_for(int64_t size, int64_t grain, const Body& body) {
  if (size / 2 >= grain) {
    detail::run_parallel(size, grain, body);
  } else if (size > 0) {
    body(int64_t{0}, size);
  }
}

/// The grain for items that each cost `cost`, where a thread is worth starting for `work`.
constexpr int64_t grain_for(int64_t work, int64_t cost) {
  return cost >= work ? 1 : work / (cost > 0 ? cost : 1);
}

}  // namespace umiak
