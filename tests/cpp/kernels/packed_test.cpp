#include "umiak/kernels/packed.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numeric>
#include <vector>

namespace umiak::packed {
namespace {

Array counting(const Shape& shape) {
  Array array({shape}, Place{});
  std::iota(array.data<float>(), array.data<float>() + array.size(), 1.F);
  return array;
}

TEST(PackedProduct, MultipliesByTinyWeightsWithEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const Weights weights = pack(counting({1, 1, 3}), counting({3}));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(weights.panels.data()) % kAlignment, 0U);
    const Array out({{2, 3}}, Place{});
    multiply(counting({2, 1}), weights, {}, nullptr, out);
    EXPECT_EQ(std::vector(out.data<float>(), out.data<float>() + out.size()),
              (std::vector<float>{2, 4, 6, 3, 6, 9}))
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Among the instruction sets, levels go both in pairs and in fours.
TEST(PackedProduct, SumsTheLargestLevelsExactlyWithEveryInstructionSet) {
  constexpr int64_t kRows = 53;
  constexpr int64_t kDepth = 203;
  constexpr int64_t kWidth = 83;
  const auto level = [](int64_t i) { return i % 7 == 0 ? i % 100 : i % 5 < 2 ? -128 : 127; };
  const Array x({{kRows, kDepth}, DType::Int8}, Place{});
  const Array matrix({{1, kDepth, kWidth}}, Place{});
  for (int64_t i = 0; i < x.size(); ++i) x.data<int8_t>()[i] = static_cast<int8_t>(level(i));
  for (int64_t i = 0; i < matrix.size(); ++i)
    matrix.data<float>()[i] = static_cast<float>(level(i));
  const Array gains({{kWidth}}, Place{});
  std::fill_n(gains.data<float>(), kWidth, 0.5F);
  std::vector<float> expected;
  for (int64_t i = 0; i < kRows * kWidth; ++i) {
    int64_t sum = 0;
    for (int64_t k = 0; k < kDepth; ++k)
      sum += level(i / kWidth * kDepth + k) * level(k * kWidth + i % kWidth);
    expected.push_back(static_cast<float>(sum + 2 * (i % kWidth + 1)) / 2);
  }
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const Array out({{kRows, kWidth}}, Place{});
    multiply(x, pack_levels(matrix, gains, counting({kWidth})), {}, nullptr, out);
    EXPECT_EQ(std::vector(out.data<float>(), out.data<float>() + out.size()), expected)
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(PackedLevels, RoundTiesEitherWayWithEveryInstructionSet) {
  const std::vector<float> given{-300, -2.5, -0.5, 0x1.fffffep-2F, 0.5, 1.5, 2.5, 2.6F, 300};
  const Array x({{std::ssize(given)}}, Place{});
  std::ranges::copy(given, x.data<float>());
  const auto levels = [&](bool ties_to_even) {
    const Array out({x.shape(), DType::Int8}, Place{});
    quantize({1, -128, 127, ties_to_even}, x, out);
    return std::vector<int>(out.data<int8_t>(), out.data<int8_t>() + out.size());
  };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(levels(true), (std::vector{-128, -2, 0, 0, 0, 2, 2, 3, 127}));
    EXPECT_EQ(levels(false), (std::vector{-128, -3, -1, 0, 1, 2, 3, 3, 127}));
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace umiak::packed
