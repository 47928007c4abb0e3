#include "umiak/core/dims.h"

#include <gtest/gtest.h>

namespace umiak {
namespace {

constexpr Check kCheck{"test"};

TEST(Dims, BroadcastsFromTheLastAxis) {
  EXPECT_EQ(broadcast_shapes(kCheck, {4, 1, 0}, {3, 1}), (Shape{4, 3, 0}));
  EXPECT_THROW(broadcast_shapes(kCheck, {2, 3}, {2}), Error);
}

TEST(Dims, BroadcastsUnknownSizes) {
  EXPECT_EQ(broadcast_shapes(kCheck, {kUnknown, kUnknown, 1}, {5, 1, kUnknown}),
            (Shape{5, kUnknown, kUnknown}));
}

TEST(Dims, CountsNothingBesideAZeroAndUnknownOtherwise) {
  EXPECT_EQ(element_count({kUnknown, 0}), 0);
  EXPECT_EQ(element_count({0, kUnknown}), 0);
  EXPECT_EQ(element_count({3, kUnknown}), kUnknown);
}

TEST(Dims, RefusesARepeatedAxis) {
  EXPECT_EQ(distinct_axes(kCheck, {-1, 0}, 3), (Dims{2, 0}));
  EXPECT_THROW(distinct_axes(kCheck, {-1, 2}, 3), Error);
}

}  // namespace
}  // namespace umiak
