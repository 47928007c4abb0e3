#include "umiak/kernels/cpu/sparse/groups.h"

#include <gtest/gtest.h>

#include <map>
#include <vector>

namespace umiak::cpu {
namespace {

using Slots = std::map<int64_t, std::vector<int64_t>>;

void expect_grouped(int64_t count, int64_t height, int64_t shares) {
  const Array rows({{count}, DType::Int64}, Place{});
  Slots expected;
  for (int64_t slot = 0; slot < count; ++slot) {
    const int64_t row = (height - 1) / (slot * slot % 97 + 1);
    rows.data<int64_t>()[slot] = row;
    expected[row].push_back(slot);
  }
  Slots found;
  for (int64_t which = 0; which < shares; ++which) {
    const Groups groups(rows, height, {which, shares});
    EXPECT_TRUE(std::ranges::is_sorted(groups.rows()));
    for (int64_t group = 0; group < groups.size(); ++group) {
      const auto first = groups.slots().begin();
      const std::vector slots(first + groups.start(group), first + groups.start(group + 1));
      EXPECT_TRUE(found.emplace(groups.rows()[group], slots).second);
    }
  }
  EXPECT_EQ(found, expected);
}

TEST(Groups, KeepsEachRowsSlotsInOrder) {
  for (const int64_t count : {0, 1, 50, 5000}) {
    for (const int64_t height : {int64_t{1}, int64_t{1000}, int64_t{1} << 23, INT64_MAX}) {
      expect_grouped(count, height, 1);
      expect_grouped(count, height, 3);
    }
  }
}

}  // namespace
}  // namespace umiak::cpu
