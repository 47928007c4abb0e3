// What follows a packed product, for a run of its results.
// Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_FINISH_INL_H
#undef UMIAK_KERNELS_CPU_FINISH_INL_H
#else
#define UMIAK_KERNELS_CPU_FINISH_INL_H
#endif

#include <vector>

#include "umiak/kernels/cpu/packed/levels-inl.h"
#include "umiak/kernels/cpu/simd/curves-inl.h"
#include "umiak/kernels/packed.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

template <class Bend>
HWY_INLINE void finish_with(const packed::Finish& finish, const float* residual, float* out,
                            int64_t count, const Bend& bend) {
  const Vector<float> gain = splat(finish.gain);
  const Vector<float> shift = splat(finish.shift);
  const float* first = finish.adds_last ? nullptr : residual;
  const float* last = finish.adds_last ? residual : nullptr;
  for_vectors<float>(count, [&](auto at) HWY_ATTR {
    const Vector<float> x = first != nullptr ? at.load(out) + at.load(first) : at.load(out);
    const Vector<float> y = hn::MulAdd(bend(x), gain, shift);
    at.store(last != nullptr ? y + at.load(last) : y, out);
  });
}

template <Form kForm>
HWY_INLINE void finish_along(const packed::Finish& finish, const float* residual, float* out,
                             int64_t count) {
  const Curve curve = *finish.curve;
  const Vector<float> low = splat(static_cast<float>(curve.low));
  const Vector<float> high = splat(static_cast<float>(curve.high));
  finish_with(finish, residual, out, count, [&](Vector<float> x) HWY_ATTR {
    // These two follow most convolutions, and must cost less than the shallowest of those.
    if constexpr (kForm == Form::HardSwish) {
      // Floats from 0 to 1 have the order of their bits, and integers leave the multipliers free.
      const auto bits = [](Vector<float> y) HWY_ATTR { return hn::BitCast(Tag<int32_t>(), y); };
      const auto line = bits(hn::MulAdd(x, splat(1.F / 6), splat(0.5F)));
      return x * hn::BitCast(Tag<float>(), hn::Min(hn::Max(line, splat(0)), bits(splat(1.F))));
    } else if constexpr (kForm == Form::HardTanh && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
      return hn::Min(high, hn::Max(low, x));  // a NaN in the second place is kept
    } else {
      return point_of<kForm, float>(curve, x).value;
    }
  });
}

/// All but the quantizer, in place. `residual` may be null.
inline HWY_FLATTEN void finish_run(const packed::Finish& finish, const float* residual, float* out,
                                   int64_t count) {
  if (!finish.curve) {
    if (residual == nullptr && finish.gain == 1 && finish.shift == 0) return;
    return finish_with(finish, residual, out, count, [](Vector<float> x) HWY_ATTR { return x; });
  }
  switch (finish.curve->form) {
    case Form::Gelu:
      return finish_along<Form::Gelu>(finish, residual, out, count);
    case Form::TanhGelu:
      return finish_along<Form::TanhGelu>(finish, residual, out, count);
    case Form::Silu:
      return finish_along<Form::Silu>(finish, residual, out, count);
    case Form::LeakyRelu:
      return finish_along<Form::LeakyRelu>(finish, residual, out, count);
    case Form::HardTanh:
      return finish_along<Form::HardTanh>(finish, residual, out, count);
    case Form::HardSwish:
      return finish_along<Form::HardSwish>(finish, residual, out, count);
  }
}

/// This thread's room for one purpose, with a vector to spare.
template <class T, class Purpose>
T* scratch(int64_t count) {
  thread_local std::vector<T> room;
  room.resize(std::max(room.size(), static_cast<size_t>(count + kLanes<T>)));
  return room.data();
}

/// Where a product puts a run of its sums, and how they then become results.
struct Results {
  const packed::Finish& finish;
  const Array* residual;
  const Array& out;

  float* room(int64_t offset, int64_t count) const {
    return finish.quantizer ? scratch<float, Results>(count) : out.data<float>() + offset;
  }

  void complete(float* sums, int64_t offset, int64_t count) const {
    const float* added = residual != nullptr ? residual->data<float>() + offset : nullptr;
    if (!finish.quantizer) return finish_run(finish, added, sums, count);
    packed::Quantizer quantizer = *finish.quantizer;
    if (finish.curve && finish.curve->form == Form::HardTanh && added == nullptr &&
        finish.gain == 1 && finish.shift == 0) {
      // The quantizer's own bounds do its work.
      const auto scaled = [&](double bound) {
        return std::clamp(static_cast<float>(bound) * quantizer.factor, quantizer.low,
                          quantizer.high);
      };
      quantizer = {quantizer.factor, scaled(finish.curve->low), scaled(finish.curve->high),
                   quantizer.ties_to_even};
    } else {
      finish_run(finish, added, sums, count);
    }
    quantize_run(quantizer, sums, count, out.data<int8_t>() + offset);
  }
};

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
