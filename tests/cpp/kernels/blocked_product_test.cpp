#include "umiak/kernels/cpu/linalg/blocked_product.h"

#include <gtest/gtest.h>

#include <array>
#include <span>
#include <vector>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/linalg/blas.h"

namespace umiak::cpu {
namespace {

/// Small integers, whose products add up exactly in any order.
std::vector<float> integers(int64_t count, int64_t seed) {
  std::vector<float> values;
  for (int64_t i = 0; i < count; ++i) values.push_back(static_cast<float>((i * i + seed) % 7 - 3));
  return values;
}

std::vector<float> plain_product(const Tile<float>& tile, std::vector<float> out) {
  for (int64_t i = 0; i < tile.m; ++i) {
    for (int64_t j = 0; j < tile.n; ++j) {
      float& sum = out.data()[i * tile.out_row + j];
      if (!tile.accumulate) sum = 0;
      for (int64_t l = 0; l < tile.k; ++l) {
        sum +=
            tile.a[i * tile.a_row + l * tile.a_column] * tile.b[l * tile.b_row + j * tile.b_column];
      }
    }
  }
  return out;
}

TEST(BlockedProduct, MultipliesEveryLayoutAndWritesNothingElse) {
  using Sizes = std::array<int64_t, 3>;
  for (const auto [m, n, k] :
       {Sizes{1, 1, 1}, {5, 7, 3}, {48, 20, 70}, {13, 70, 300}, {101, 9, 530}, {58, 531, 40}}) {
    const std::vector<float> a = integers(2 * m * k, 1);
    const std::vector<float> b = integers(2 * k * n, 2);
    using Strides = std::array<int64_t, 2>;
    for (const auto [a_row, a_column] : {Strides{k, 1}, {1, m}, {2 * k, 2}, {0, 1}}) {
      for (const auto [b_row, b_column] : {Strides{n, 1}, {1, k}, {2 * n, 2}, {1, 0}}) {
        for (const bool accumulate : {false, true}) {
          std::vector<float> out = integers(m * (n + 1), 3);
          const Tile<float> tile{a.data(), b.data(), out.data(), m,        n,     k,
                                 a_row,    a_column, b_row,      b_column, n + 1, accumulate};
          const std::vector<float> expected = plain_product(tile, out);
          multiply_blocked(tile);
          ASSERT_EQ(out, expected) << m << " by " << n << " by " << k;
        }
      }
    }
  }
}

// With AVX2, no op reaches oneDNN's product.
TEST(Gemm, ThreadsCoverTheOutputInAnyGrid) {
  const int before = thread_count();
  using Sizes = std::array<int64_t, 3>;
  for (const auto [m, n, k] : {Sizes{201, 190, 170}, {7, 1001, 1000}, {20, 9, 40000}}) {
    const std::vector<float> a = integers(m * k, 1);
    const std::vector<float> b = integers(k * n, 2);
    const auto bytes = [](auto& x) { return std::as_bytes(std::span(x)).data(); };
    for (const bool turned : {false, true}) {
      const Tile<float> tile =
          turned ? Tile<float>{a.data(), b.data(), {}, m, n, k, 1, m, 1, k, n, true}
                 : Tile<float>{a.data(), b.data(), {}, m, n, k, k, 1, n, 1, n, true};
      const std::vector<float> expected = plain_product(tile, integers(m * n, 3));
      for (const int threads : {1, 2, 3, 6}) {
        set_thread_count(threads);
        std::vector<float> out = integers(m * n, 3);
        gemm({DType::Float32,
              m,
              n,
              k,
              {bytes(a), turned ? m : k, turned},
              {bytes(b), turned ? k : n, turned},
              reinterpret_cast<std::byte*>(out.data()),
              true});
        EXPECT_EQ(out, expected) << m << " by " << n << " by " << k << " on " << threads;
      }
    }
  }
  set_thread_count(before);
}

}  // namespace
}  // namespace umiak::cpu
