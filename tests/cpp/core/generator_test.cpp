#include "umiak/core/generator.h"

#include <gmock/gmock.h>

#include <set>
#include <thread>
#include <vector>

namespace umiak {
namespace {

using testing::ElementsAre;

// The known answers that Philox's authors publish with Random123.
TEST(RandomStream, IsPhilox4x32With10Rounds) {
  EXPECT_THAT(RandomStream().block(0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT((RandomStream{~0ULL, ~0ULL}.block(~0ULL)),
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT((RandomStream{0x299f31d0a4093822, 0x0370734413198a2e}.block(0x85a308d3243f6a88)),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Generator, ResumesFromASavedState) {
  set_generator_state({.seed = 7});
  const RandomStream first = reserve_random_stream();
  const RandomStream saved = generator_state();
  const RandomStream second = reserve_random_stream();
  EXPECT_NE(first, second);
  set_generator_state(saved);
  EXPECT_EQ(reserve_random_stream(), second);
}

TEST(Generator, GivesNoStreamToTwoThreads) {
  std::array<std::vector<uint64_t>, 2> offsets;
  const auto reserve = [&](size_t which) {
    for (int i = 0; i < 5000; ++i) offsets[which].push_back(reserve_random_stream().offset);
  };
  std::thread other(reserve, 0);
  reserve(1);
  other.join();
  std::set<uint64_t> distinct(offsets[0].begin(), offsets[0].end());
  distinct.insert(offsets[1].begin(), offsets[1].end());
  EXPECT_EQ(distinct.size(), 10000);
}

}  // namespace
}  // namespace umiak
