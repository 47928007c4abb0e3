#include "umiak/core/arena.h"

#include <gtest/gtest.h>

#include "umiak/core/array.h"

namespace umiak {
namespace {

constexpr int64_t kMiB = 1 << 20;

Array bytes(int64_t count) { return {{{count}, DType::UInt8}, Place{}}; }

TEST(Arena, JoinsFreedBlocksForAnotherSize) {
  Arena arena;
  const Arena::Use use(arena);
  std::array<Array, 4> blocks{bytes(kMiB), bytes(kMiB), bytes(kMiB), bytes(kMiB)};
  const std::byte* start = blocks[0].data();
  blocks[0] = blocks[2] = {};
  EXPECT_EQ(bytes(2 * kMiB).data(), start + 4 * kMiB);
  blocks[1] = {};
  EXPECT_EQ(bytes(3 * kMiB).data(), start);
}

TEST(Arena, ServesOnlyInsideItsScope) {
  Arena arena;
  const int64_t before = host_memory_stats().total_allocated;
  {
    const Arena::Use use(arena);
    bytes(kMiB);
  }
  EXPECT_EQ(host_memory_stats().total_allocated, before);
  bytes(kMiB);
  EXPECT_EQ(host_memory_stats().total_allocated, before + kMiB);
}

TEST(Arena, KeepsALiveBlockThroughItsOwnEnd) {
  Array kept;
  {
    Arena arena;
    const Arena::Use use(arena);
    const Array before = bytes(100'000);
    kept = bytes(100'000);
    std::fill_n(kept.data<uint8_t>(), kept.size(), 7);
  }
  EXPECT_EQ(std::count(kept.data<uint8_t>(), kept.data<uint8_t>() + kept.size(), 7), kept.size());
}

TEST(Arena, TradesSeveralMappingsForOne) {
  Arena arena;
  for (const bool is_one : {false, true}) {
    const Arena::Use use(arena);
    const Array first = bytes(200 * kMiB);
    EXPECT_EQ(bytes(200 * kMiB).data() == first.data() + first.size(), is_one);
  }
}

}  // namespace
}  // namespace umiak
