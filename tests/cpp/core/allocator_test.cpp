#include "umiak/core/allocator.h"

#include <gtest/gtest.h>

#include "umiak/core/error.h"

namespace umiak {
namespace {

TEST(Allocator, AlignsEveryBlock) {
  for (const size_t bytes : {1U, 100U, 20'000U, 5'000'000U}) {
    const HostBlock block = allocate_host(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data) % kAlignment, 0U);
    EXPECT_GE(block.capacity, bytes);
    free_host(block);
  }
}

TEST(Allocator, ReusesAFreedBlock) {
  const HostBlock first = allocate_host(1'000'000);
  free_host(first);
  const HostBlock second = allocate_host(1'000'001);
  EXPECT_EQ(second.data, first.data);
  free_host(second);
}

TEST(Allocator, BoundsItsCache) {
  for (size_t megabytes = 100; megabytes < 900; megabytes += 50) {
    free_host(allocate_host(megabytes << 20));
    EXPECT_LE(host_memory_stats().cached, int64_t{1} << 30);
  }
}

TEST(Allocator, ReturnsBlocksThatAreNoLongerAskedFor) {
  release_host_cache();
  free_host(allocate_host(50'000'000));
  for (int i = 0; i < 30'000; ++i) free_host(allocate_host(20'000));
  EXPECT_LT(host_memory_stats().cached, 1'000'000);
}

TEST(Allocator, ThrowsWhenThereIsNoMemory) { EXPECT_THROW(allocate_host(size_t{1} << 60), Error); }

}  // namespace
}  // namespace umiak
