#pragma once

#include <bit>
#include <cstdint>

#include "umiak/core/portable.h"

namespace umiak {

// The 16-bit floats only store: arithmetic happens in float. Both round to nearest, ties to even.
// The conversions are free of branches so that loops over them vectorise.

/// IEEE 754 binary16.
struct Float16 {
  uint16_t bits;

  Float16() = default;

  UMIAK_PORTABLE explicit Float16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = all & 0x7FFFFFFFU;
    // Adding 0.5 leaves a subnormal's rounded mantissa in the low bits.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    const uint32_t normal = (magnitude - (112U << 23) + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
    const uint32_t special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
    const uint32_t finite = magnitude < (113U << 23) ? subnormal : normal;
    bits = static_cast<uint16_t>(((all >> 16) & 0x8000U) |
                                 (magnitude >= (143U << 23) ? special : finite));
#endif
  }

  UMIAK_PORTABLE operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t magnitude = bits & 0x7FFFU;
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7C00U ? 224U : 112U) << 23);
    return std::bit_cast<float>(((bits & 0x8000U) << 16) |
                                (magnitude < 0x400U ? subnormal : normal));
#endif
  }
};

/// The upper half of a float.
struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;

  UMIAK_PORTABLE explicit BFloat16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = (all + 0x7FFFU + ((all >> 16) & 1U)) >> 16;
    bits = static_cast<uint16_t>((all & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : rounded);
#endif
  }

  UMIAK_PORTABLE operator float() const {
    return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
  }
};

}  // namespace umiak
