#pragma once

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/distributions.h"

namespace umiak::cuda {

/// The values that one block of a stream makes: four floats or two doubles.
template <class T>
struct Draws {
  static constexpr int kCount = 16 / sizeof(T);
  /// How far apart they lie in the result.
  static constexpr int64_t kGap = kRandomBatch / kCount;

  static constexpr int64_t blocks_for(int64_t size) { return divide_up(size, kRandomBatch) * kGap; }

  /// Uniform in [0, 1).
  UMIAK_DEVICE Draws(const RandomStream& stream, int64_t block, int64_t size)
      : at{block / kGap * kRandomBatch + block % kGap, kGap, 0} {
    const std::array<uint32_t, 4> words = stream.block(static_cast<uint64_t>(block));
    UMIAK_UNROLL for (int k = 0; k < kCount; ++k) {
      if constexpr (kCount == 4) {
        values[k] = static_cast<T>(words[k] >> 8) * 0x1p-24F;
      } else {
        values[k] =
            static_cast<T>((uint64_t{words[2 * k + 1]} << 32 | words[2 * k]) >> 11) * 0x1p-53;
      }
      at.count += at.offset + k * kGap < size ? 1 : 0;
    }
  }

  Pack<T> values{};
  /// Those that lie within the result's size.
  Stretch at;
};

}  // namespace umiak::cuda
