#include "umiak/core/parallel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <thread>
#include <vector>

#include "umiak/core/error.h"
#include "umiak/core/subnormals.h"
#include "umiak/core/thread_pool.h"

namespace umiak {
namespace {

class Parallel : public testing::Test {
 protected:
  void SetUp() override { set_thread_count(3); }
  void TearDown() override { set_thread_count(before_); }

  static bool covers_each_item_once() {
    std::vector<int> visits(1000);
    parallel_for(1000, 7, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) ++visits[i];
    });
    return std::ranges::count(visits, 1) == 1000;
  }

  /// Calls `body(range)` on three threads at once.
  static void on_three_threads(FunctionRef<void(int64_t)> body) {
    std::atomic<int> begun = 0;
    parallel_for(3, 1, [&](int64_t range, int64_t /*end*/) {
      for (++begun; begun < 3;) std::this_thread::yield();
      body(range);
    });
  }

 private:
  int before_ = thread_count();
};

TEST_F(Parallel, CoversEachItemOnce) { EXPECT_TRUE(covers_each_item_once()); }

TEST_F(Parallel, ThrowsTheEarliestError) {
  const auto fail = [](int64_t begin, int64_t /*end*/) { Check{"from"}.value(begin == 0, begin); };
  EXPECT_THAT([&] { parallel_for(30, 1, fail); }, testing::ThrowsMessage<Error>("from: 10"));
}

TEST_F(Parallel, ServesSeveralCallersAtOnce) {
  std::array<std::jthread, 4> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([] {
      for (int i = 0; i < 500; ++i) ASSERT_TRUE(covers_each_item_once());
    });
  }
}

TEST_F(Parallel, CoversEachItemOnceOnOpenMpsTeam) {
  const std::jthread caller([] {
    follow_openmp_team();
    EXPECT_TRUE(covers_each_item_once());
  });
}

TEST_F(Parallel, ARangeRunsAloneAndWithItsCallersSubnormals) {
  for (const bool flushes : {true, false}) {
    const FlushSubnormals flush(flushes);
    on_three_threads([&, wanted = FlushSubnormals::is_on()](int64_t /*range*/) {
      EXPECT_EQ(thread_count(), 1);
      EXPECT_EQ(FlushSubnormals::is_on(), wanted);
    });
  }
}

TEST_F(Parallel, DoesNotWaitForAWorkerThatCannotRun) {
  static std::atomic<int> held = 0;
  const auto before = std::signal(SIGUSR1, [](int /*signal*/) {
    for (held = 1; held == 1;) usleep(100);
    held = 0;
  });
  // A new thread follows no OpenMP team.
  std::jthread([] {
    std::array<pthread_t, 3> threads{};
    on_three_threads([&](int64_t range) { threads[range] = pthread_self(); });
    pthread_kill(threads[1], SIGUSR1);
    while (held == 0) std::this_thread::yield();
    EXPECT_TRUE(covers_each_item_once());
    for (held = 2; held != 0;) std::this_thread::yield();
  }).join();
  std::signal(SIGUSR1, before);
}

TEST_F(Parallel, WorksInAForkedChild) {
  ASSERT_TRUE(covers_each_item_once());
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(covers_each_item_once() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace umiak
