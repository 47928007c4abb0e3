#include "umiak/core/array.h"

#include <gtest/gtest.h>

namespace umiak {
namespace {

Array floats(const Shape& shape) { return {{shape, DType::Float32}, Place{}}; }

TEST(Array, IsRowMajorWhenNew) {
  const Array array = floats({2, 3, 4});
  EXPECT_EQ(array.strides(), (Dims{12, 4, 1}));
  EXPECT_EQ(array.byte_size(), 96);
  EXPECT_TRUE(array.is_contiguous());
}

TEST(Array, HasOneElementAtRankZeroAndNoneWithAZeroSize) {
  EXPECT_EQ(floats({}).size(), 1);
  EXPECT_EQ(floats({3, 0, 2}).size(), 0);
}

TEST(Array, RefusesSizesThatAreNegativeOrOverflow) {
  EXPECT_THROW(floats({2, -1}), Error);
  EXPECT_THROW(floats({int64_t{1} << 62}), Error);
  EXPECT_THROW(floats({0, int64_t{1} << 40, int64_t{1} << 40}), Error);
}

TEST(Array, SlicesBackwards) {
  const Array array = floats({5, 2});
  const Array view = array.slice(0, 4, 3, -2);
  EXPECT_EQ(view.strides(), (Dims{-4, 1}));
  EXPECT_EQ(view.data<float>(), array.data<float>() + 8);
  EXPECT_FALSE(view.is_contiguous());
}

TEST(Array, ReshapesAViewOnlyWhereStridesAllow) {
  const Array view = floats({4, 6, 10}).slice(2, 0, 4, 2);
  EXPECT_EQ(view.reshape({24, 2, 2}).value_or(Array()).strides(), (Dims{10, 4, 2}));
  EXPECT_EQ(view.reshape({3, 8, 4}).value_or(Array()).strides(), (Dims{80, 10, 2}));
  EXPECT_FALSE(view.reshape({4, 24}).has_value());
  EXPECT_FALSE(floats({2, 3}).permute({1, 0}).reshape({6}).has_value());
}

TEST(Array, BroadcastRepeatsElements) {
  const Array view = floats({3, 1}).broadcast_to({2, 3, 4});
  EXPECT_EQ(view.strides(), (Dims{0, 1, 0}));
  EXPECT_TRUE(view.repeats_elements());
}

TEST(Array, OverlapsOnlyWhereExtentsMeet) {
  const Array array = floats({10});
  EXPECT_TRUE(array.slice(0, 0, 6).may_overlap(array.slice(0, 9, 5, -1)));
  EXPECT_FALSE(array.slice(0, 0, 5).may_overlap(array.slice(0, 9, 5, -1)));
}

}  // namespace
}  // namespace umiak
