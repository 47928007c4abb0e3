#include "umiak/core/id_index.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace umiak {
namespace {

using Ids = std::vector<int64_t>;
constexpr int64_t kAbsent = IdIndex::kAbsent;

Ids find(const IdIndex& index, const Ids& rows, const Ids& ids) {
  Ids slots(ids.size(), 99);
  index.find_each(ids.data(), 0, std::ssize(ids), {rows.data()},
                  [&](size_t i, int64_t slot) { slots[i] = slot; });
  return slots;
}

TEST(IdIndex, FindsNothingWhileEmpty) {
  IdIndex index;
  index.extend({});
  EXPECT_EQ(find(index, {}, {0, -1}), (Ids{kAbsent, kAbsent}));
}

TEST(IdIndex, TakesAnyIdAndKeepsTheFirstSlotOfARepeat) {
  IdIndex index;
  const Ids rows{INT64_MIN, -1, 0, INT64_MAX, -1};
  index.extend(rows);
  EXPECT_EQ(find(index, rows, {-1, INT64_MAX, 1, 0, INT64_MIN}), (Ids{1, 3, kAbsent, 2, 0}));
}

TEST(IdIndex, FindsAndErasesAtEveryStageOfItsGrowth) {
  IdIndex index;
  Ids rows;
  Ids slots;
  for (int64_t slot = 0; slot < 1500; ++slot) {
    ASSERT_EQ(find(index, rows, {slot * 7}), Ids{kAbsent});
    rows.push_back(slot * 7);
    slots.push_back(slot);
    index.extend(rows, slot);
    if (slot % 4 == 3) {
      index.erase(rows[slot / 2], {rows.data()});
      slots[slot / 2] = kAbsent;
    }
    ASSERT_EQ(index.size(), slot + 1 - (slot + 1) / 4);
    ASSERT_EQ(find(index, rows, rows), slots);
  }
}

TEST(IdIndex, TellsApartIdsThatShareATag) {
  // Among so many, some ten pairs do.
  Ids rows(300000);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<uint32_t> tags(rows.size());
  std::ranges::transform(rows, tags.begin(), IndexEntry::tag_of);
  std::ranges::sort(tags);
  ASSERT_NE(std::ranges::adjacent_find(tags), tags.end());
  IdIndex index;
  index.extend(rows);
  EXPECT_EQ(find(index, rows, rows), rows);
}

TEST(IdIndex, FindsManyIdsThatDifferOnlyInAFewBits) {
  Ids slots(100000);
  std::iota(slots.begin(), slots.end(), 0);
  for (const int shift : {1, 20, 32, 45}) {
    Ids rows = slots;
    for (int64_t& row : rows) row <<= shift;
    IdIndex index;
    index.extend(rows);
    EXPECT_EQ(find(index, rows, rows), slots);
    Ids others = rows;
    for (int64_t& id : others) ++id;
    EXPECT_EQ(find(index, rows, others), Ids(rows.size(), kAbsent));
  }
}

}  // namespace
}  // namespace umiak
