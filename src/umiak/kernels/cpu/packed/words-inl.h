// The kinds of 32-bit word that a packed product multiplies: a float, two levels, or four. Each
// adds the products within a lane to that lane's sum, and the integers do so exactly. AVX2's own
// product of bytes saturates at 16 bits, so without VNNI levels go in pairs. Included once for each
// SIMD target.

#if defined(UMIAK_KERNELS_CPU_WORDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_WORDS_INL_H
#undef UMIAK_KERNELS_CPU_WORDS_INL_H
#else
#define UMIAK_KERNELS_CPU_WORDS_INL_H
#endif

#include "umiak/kernels/cpu/simd/lanes-inl.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

struct Floats {
  using Lane = float;
  using Input = float;

  HWY_INLINE static Vector<float> dot(Vector<float> sum, Vector<float> x, Vector<float> weights) {
    return hn::MulAdd(x, weights, sum);
  }
};

using Words = Vector<int32_t>;

/// Inputs are raised by 128 to be unsigned, and a sum starts as far below as that lifts it.
struct Quads {
  using Lane = int32_t;
  using Input = uint8_t;
  using Weight = int8_t;
  static constexpr int32_t kRaise = 128;

  HWY_INLINE static Words dot(Words sum, Words x, Words weights) {
    // Highway has no target for VNNI alone.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(x.raw), "x"(weights.raw));
#else
    for (int bit = 0; bit < 32; bit += 8) {
      sum += hn::And(hn::ShiftRightSame(x, bit), splat(255)) *
             hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - bit));
    }
#endif
    return sum;
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct Pairs {
  using Lane = int32_t;
  using Input = int16_t;
  using Weight = int16_t;
  static constexpr int32_t kRaise = 0;

  HWY_INLINE static Words dot(Words sum, Words x, Words weights) {
    // As one statement, or the compiler regroups the sums of a tile and runs out of registers.
    Words products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(x.raw), "v"(weights.raw));
    return sum;
  }
};

inline bool has_vnni() {
  std::array<unsigned, 4> r{};
  // AVX-512's is in ECX of the leaf's first part, and AVX2's in EAX of its second.
  constexpr bool kIsWide = HWY_TARGET <= HWY_AVX3;
  return __get_cpuid_count(7, kIsWide ? 0 : 1, r.data(), &r[1], &r[2], &r[3]) != 0 &&
         (kIsWide ? r[2] >> 11 & 1 : r[0] >> 4 & 1) != 0;
}
#else
inline bool has_vnni() { return false; }
#endif

/// Calls `visit` with the kind of word in which this processor best multiplies levels.
template <class Visit>
HWY_INLINE auto with_level_words(const Visit& visit) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  static const bool kHasVnni = has_vnni();
  if (!kHasVnni) return visit(Pairs());
#endif
  return visit(Quads());
}

/// Writes levels as the inputs of that kind.
template <class Word>
HWY_INLINE void to_inputs(const int8_t* __restrict levels, int64_t count,
                          typename Word::Input* __restrict to) {
  for (int64_t i = 0; i < count; ++i)
    to[i] = static_cast<typename Word::Input>(levels[i] + Word::kRaise);
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
