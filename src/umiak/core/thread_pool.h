#pragma once

#include "umiak/core/function_ref.h"

namespace umiak {

inline constexpr int kMostThreads = 1024;

/// Calls `task(0)` to `task(count - 1)`, which must not throw, on up to `count` threads, of which
/// this is one. It never waits for a thread that has not begun a task.
void run_tasks(int count, FunctionRef<void(int)> task);

/// Says that a library has just run on this thread's OpenMP team. For a while the tasks run there
/// too, since the idle threads of two teams would take each other's cores.
void follow_openmp_team();

}  // namespace umiak
