#include "umiak/kernels/cpu/creation/random_values.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/creation/random_values.cpp"
#include <hwy/foreach_target.h>
// These follow foreach_target.h, which has them read once for each target.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The words of a block go to separate parts of the batch, which spares the loop its shuffles.
template <class Word>
void draw_words(RandomStream stream, int64_t batch, Batch<Word>& out) {
  constexpr size_t kBlocks = sizeof(out) / 16;
  const uint64_t first = static_cast<uint64_t>(batch) * kBlocks;
  for (size_t i = 0; i < kBlocks; ++i) {
    const auto [a, b, c, d] = stream.block(first + i);
    if constexpr (sizeof(Word) == 4) {
      out[i] = a;
      out[i + kBlocks] = b;
      out[i + 2 * kBlocks] = c;
      out[i + 3 * kBlocks] = d;
    } else {
      out[i] = uint64_t{b} << 32 | a;
      out[i + kBlocks] = uint64_t{d} << 32 | c;
    }
  }
}

template <class T>
void uniform(RandomStream stream, int64_t batch, Batch<T>& out) {
  using Word = hwy::MakeUnsigned<T>;
  constexpr int kDigits = std::numeric_limits<T>::digits;
  Batch<Word> words;
  draw_words(stream, batch, words);
  for (size_t i = 0; i < out.size(); ++i) {
    const auto whole = static_cast<hwy::MakeSigned<T>>(words[i] >> (8 * sizeof(T) - kDigits));
    out[i] = static_cast<T>(whole) * (std::numeric_limits<T>::epsilon() / 2);
  }
}

/// Box and Muller's transform, of radii from the first half and angles from the second.
template <class T>
void normal(RandomStream stream, int64_t batch, Batch<T>& out) {
  uniform(stream, batch, out);
  const hn::ScalableTag<T> d;
  constexpr size_t kHalf = kRandomBatch / 2;
  for (size_t i = 0; i < kHalf; i += hn::Lanes(d)) {
    const auto positive = hn::Sub(hn::Set(d, 1), hn::LoadU(d, &out[i]));
    const auto radius = hn::Sqrt(hn::Mul(log(d, positive), hn::Set(d, -2)));
    const auto angle =
        hn::Mul(hn::LoadU(d, &out[kHalf + i]), hn::Set(d, 2 * std::numbers::pi_v<T>));
    hn::StoreU(hn::Mul(radius, hn::Cos(d, angle)), d, &out[i]);
    hn::StoreU(hn::Mul(radius, hn::Sin(d, angle)), d, &out[kHalf + i]);
  }
}

void bits(RandomStream stream, int64_t batch, Batch<uint64_t>& out) {
  draw_words(stream, batch, out);
}

void uniform_floats(RandomStream stream, int64_t batch, Batch<float>& out) {
  uniform(stream, batch, out);
}

void uniform_doubles(RandomStream stream, int64_t batch, Batch<double>& out) {
  uniform(stream, batch, out);
}

void normal_floats(RandomStream stream, int64_t batch, Batch<float>& out) {
  normal(stream, batch, out);
}

void normal_doubles(RandomStream stream, int64_t batch, Batch<double>& out) {
  normal(stream, batch, out);
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(bits);
HWY_EXPORT(uniform_floats);
HWY_EXPORT(uniform_doubles);
HWY_EXPORT(normal_floats);
HWY_EXPORT(normal_doubles);

void draw_bits(RandomStream stream, int64_t batch, Batch<uint64_t>& out) {
  HWY_DYNAMIC_DISPATCH(bits)(stream, batch, out);
}

void draw_uniform(RandomStream stream, int64_t batch, Batch<float>& out) {
  HWY_DYNAMIC_DISPATCH(uniform_floats)(stream, batch, out);
}

void draw_uniform(RandomStream stream, int64_t batch, Batch<double>& out) {
  HWY_DYNAMIC_DISPATCH(uniform_doubles)(stream, batch, out);
}

void draw_normal(RandomStream stream, int64_t batch, Batch<float>& out) {
  HWY_DYNAMIC_DISPATCH(normal_floats)(stream, batch, out);
}

void draw_normal(RandomStream stream, int64_t batch, Batch<double>& out) {
  HWY_DYNAMIC_DISPATCH(normal_doubles)(stream, batch, out);
}

}  // namespace umiak::cpu
#endif
