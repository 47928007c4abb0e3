#include "umiak/core/parallel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "umiak/core/error.h"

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

 private:
  int before_ = thread_count();
};

TEST_F(Parallel, CoversEachItemOnce) { EXPECT_TRUE(covers_each_item_once()); }

TEST_F(Parallel, ThrowsTheEarliestError) {
  const auto fail = [](int64_t begin, int64_t /*end*/) { Check{"from"}.value(begin == 0, begin); };
  EXPECT_THAT([&] { parallel_for(30, 1, fail); }, testing::ThrowsMessage<Error>("from: 10"));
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
