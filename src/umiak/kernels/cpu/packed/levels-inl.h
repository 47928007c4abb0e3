// Runs of floats to levels, and levels to floats.
// Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_LEVELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_LEVELS_INL_H
#undef UMIAK_KERNELS_CPU_LEVELS_INL_H
#else
#define UMIAK_KERNELS_CPU_LEVELS_INL_H
#endif

#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/packed.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Calls `visit` with an element of the array's type.
template <class Visit>
void with_element_of(const Array& x, const Visit& visit) {
  x.dtype() == DType::Int8 ? visit(int8_t{}) : visit(float{});
}

/// As many levels as a vector has floats.
using LevelTag = hn::Rebind<int8_t, Tag<float>>;

template <class At>
HWY_INLINE Vector<float> load_floats(At at, const float* array) {
  return at.load(array);
}

template <class At>
HWY_INLINE Vector<float> load_floats(At at, const int8_t* array) {
  const LevelTag d;
  hn::Vec<LevelTag> levels;
  if constexpr (std::same_as<At, WholeVector<float>>) {
    levels = hn::LoadU(d, array + at.offset);
  } else if constexpr (!HWY_MEM_OPS_MIGHT_FAULT) {
    levels = hn::MaskedLoad(hn::FirstN(d, static_cast<size_t>(at.count)), d, array + at.offset);
  } else {
    std::array<int8_t, kLanes<float>> lanes{};
    std::copy_n(array + at.offset, at.count, lanes.data());
    levels = hn::LoadU(d, lanes.data());
  }
  return hn::ConvertTo(Tag<float>(), hn::PromoteTo(Tag<int32_t>(), levels));
}

/// For each lane that is not NaN, a number that rounds to its level, with ties to even.
template <bool kTiesToEven>
HWY_INLINE Vector<float> near_level(const packed::Quantizer& quantizer, Vector<float> x) {
  x = hn::Min(hn::Max(x * splat(quantizer.factor), splat(quantizer.low)), splat(quantizer.high));
  if constexpr (kTiesToEven) return x;
  // A whole half would carry the float below one half up to 1.
  return hn::Trunc(x + hn::CopySignToAbs(splat(0x1.fffffep-2F), x));
}

template <bool kTiesToEven>
HWY_INLINE void quantize_with(const packed::Quantizer quantizer, const float* from, int64_t count,
                              int8_t* to) {
  auto has_nan = hn::FirstN(Tag<float>(), 0);
#if HWY_TARGET == HWY_AVX2
  // AVX2 narrows four vectors in as many steps as one.
  for (; count >= 32; count -= 32, from += 32, to += 32) {
    const auto narrowed = [&](const float* pair) HWY_ATTR {
      const Vector<float> a = hn::LoadU(Tag<float>(), pair);
      const Vector<float> b = hn::LoadU(Tag<float>(), pair + 8);
      has_nan = hn::Or(has_nan, hn::Mask256<float>{_mm256_cmp_ps(a.raw, b.raw, _CMP_UNORD_Q)});
      return _mm256_packs_epi32(_mm256_cvtps_epi32(near_level<kTiesToEven>(quantizer, a).raw),
                                _mm256_cvtps_epi32(near_level<kTiesToEven>(quantizer, b).raw));
    };
    const __m256i mixed = _mm256_packs_epi16(narrowed(from), narrowed(from + 16));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    hn::StoreU(Vector<int8_t>{_mm256_permutevar8x32_epi32(mixed, order)}, Tag<int8_t>(), to);
  }
#endif
  // Adding this rounds, and leaves the level in the lowest byte.
  const Vector<float> rounder = splat(0x1.8p23F);
  for_vectors<float>(count, [&]<class At>(At at) HWY_ATTR {
    const Vector<float> x = at.load(from);
    has_nan = hn::Or(has_nan, hn::IsNaN(x));
    const auto bits = hn::BitCast(Tag<uint32_t>(), near_level<kTiesToEven>(quantizer, x) + rounder);
    const auto levels =
        hn::BitCast(LevelTag(), hn::TruncateTo(hn::RebindToUnsigned<LevelTag>(), bits));
    if constexpr (std::same_as<At, WholeVector<float>>) {
      hn::StoreU(levels, LevelTag(), to + at.offset);
    } else {
      std::array<int8_t, kLanes<float>> lanes;
      hn::StoreU(levels, LevelTag(), lanes.data());
      std::copy_n(lanes.data(), at.count, to + at.offset);
    }
  });
  if (!hn::AllFalse(Tag<float>(), has_nan)) packed::refuse_nan();
}

inline HWY_FLATTEN void quantize_run(const packed::Quantizer& quantizer, const float* from,
                                     int64_t count, int8_t* to) {
  if (quantizer.ties_to_even) return quantize_with<true>(quantizer, from, count, to);
  quantize_with<false>(quantizer, from, count, to);
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
