// The packed kernels that round floats to the levels of a quantised model.

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/levels.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/packed/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Elements for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;

void quantize(const packed::Quantizer& quantizer, const Array& x, const Array& out) {
  parallel_for(x.size(), kGrain, [&](int64_t begin, int64_t end) HWY_ATTR {
    quantize_run(quantizer, x.data<float>() + begin, end - begin, out.data<int8_t>() + begin);
  });
}

void round_trip(const packed::Quantizer& quantizer, float step, const Array& x, const Array& out) {
  parallel_for(x.size(), kGrain, [&](int64_t begin, int64_t end) HWY_ATTR {
    const packed::Quantizer own = quantizer;
    const Vector<float> steps = splat(step);
    const float* from = x.data<float>() + begin;
    float* to = out.data<float>() + begin;
    for_vectors<float>(end - begin, [&](auto at) HWY_ATTR {
      const Vector<float> given = at.load(from);
      const Vector<float> level = own.ties_to_even ? hn::Round(near_level<true>(own, given))
                                                   : near_level<false>(own, given);
      at.store(hn::IfThenElse(hn::IsNaN(given), given, level * steps), to);
    });
  });
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(quantize);
HWY_EXPORT(round_trip);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

void refuse_nan() { Check{"quantize"}.fail(ErrorKind::Value, "a NaN has no level in int8"); }

void quantize(const Quantizer& quantizer, const Array& x, const Array& out) {
  HWY_DYNAMIC_DISPATCH(quantize)(quantizer, x, out);
}

void round_trip(const Quantizer& quantizer, float step, const Array& x, const Array& out) {
  HWY_DYNAMIC_DISPATCH(round_trip)(quantizer, step, x, out);
}

}  // namespace umiak::packed
#endif
