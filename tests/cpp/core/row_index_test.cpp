#include "umiak/core/row_index.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace umiak {
namespace {

using Ids = std::vector<int64_t>;
constexpr int64_t kAbsent = RowIndex::kAbsent;

Ids find(const RowIndex& index, const Ids& ids) {
  Ids slots(ids.size(), 99);
  index.find(ids, slots.data());
  return slots;
}

TEST(RowIndex, FindsNothingWhileEmpty) {
  RowIndex index;
  index.extend({});
  EXPECT_EQ(find(index, {0, -1}), (Ids{kAbsent, kAbsent}));
}

TEST(RowIndex, TakesAnyIdAndKeepsTheFirstSlotOfARepeat) {
  RowIndex index;
  index.extend(Ids{INT64_MIN, -1, 0, INT64_MAX, -1});
  EXPECT_EQ(find(index, {-1, INT64_MAX, 1, 0, INT64_MIN}), (Ids{1, 3, kAbsent, 2, 0}));
}

TEST(RowIndex, FollowsAListThatGrowsByOne) {
  RowIndex index;
  Ids rows;
  Ids slots;
  for (int64_t slot = 0; slot < 300; ++slot) {
    ASSERT_EQ(find(index, {slot * 7}), Ids{kAbsent});
    rows.push_back(slot * 7);
    slots.push_back(slot);
    index.extend(rows);
    ASSERT_EQ(index.size(), slot + 1);
    ASSERT_EQ(find(index, rows), slots);
  }
}

TEST(RowIndex, FindsManyIdsThatDifferOnlyInAFewBits) {
  Ids slots(100000);
  std::iota(slots.begin(), slots.end(), 0);
  for (const int shift : {1, 20, 32, 45}) {
    Ids rows = slots;
    for (int64_t& row : rows) row <<= shift;
    RowIndex index;
    index.extend(rows);
    EXPECT_EQ(find(index, rows), slots);
    for (int64_t& row : rows) ++row;
    EXPECT_EQ(find(index, rows), Ids(rows.size(), kAbsent));
  }
}

}  // namespace
}  // namespace umiak
