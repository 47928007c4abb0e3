#include "umiak/core/half.h"

#include <gtest/gtest.h>

#include <cmath>

namespace umiak {
namespace {

template <class Half>
class HalfTest : public testing::Test {};
using Halves = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(HalfTest, Halves);

TYPED_TEST(HalfTest, EveryValueSurvivesFloat) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const float value = std::bit_cast<TypeParam>(static_cast<uint16_t>(bits));
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(static_cast<float>(TypeParam(value))));
    } else {
      ASSERT_EQ(TypeParam(value).bits, bits);
    }
  }
}

TYPED_TEST(HalfTest, MidpointsRoundToEven) {
  for (uint16_t bits = 0; bits < 0x7BFF; ++bits) {
    const float low = std::bit_cast<TypeParam>(bits);
    const float high = std::bit_cast<TypeParam>(static_cast<uint16_t>(bits + 1));
    ASSERT_EQ(TypeParam(low + (high - low) / 2).bits, bits + bits % 2);
  }
}

TEST(Float16, OverflowsToInfinity) {
  EXPECT_EQ(static_cast<float>(Float16(65519.0F)), 65504.0F);
  EXPECT_TRUE(std::isinf(static_cast<float>(Float16(65520.0F))));
}

}  // namespace
}  // namespace umiak
