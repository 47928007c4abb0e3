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

}  // namespace
}  // namespace umiak::packed
