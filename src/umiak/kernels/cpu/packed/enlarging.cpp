// The packed kernels that enlarge images as they read them.

#include "umiak/core/parallel.h"
#include "umiak/kernels/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/packed/enlarging.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// Results for which a thread is worth starting.
constexpr int64_t kGrain = 1 << 15;

/// Walks the pixels of `x` that fall on a line of `out`, counted through the whole batch.
class Repeating {
 public:
  Repeating(const Array& x, const Array& out, int64_t line)
      : channels_(x.shape(3)),
        repeats_(out.shape(2) / x.shape(2)),
        pixel_(x.data<float>() + line / (out.shape(1) / x.shape(1)) * x.shape(2) * channels_) {}

  const float* next() {
    if (given_++ == repeats_) {
      given_ = 1;
      pixel_ += channels_;
    }
    return pixel_;
  }

 private:
  int64_t channels_;
  int64_t repeats_;
  const float* pixel_;
  int64_t given_ = 0;
};

template <class Body>
void for_lines(const Array& out, const Body& body) {
  const int64_t pitch = out.shape(2) * out.shape(3);
  parallel_for(out.shape(0) * out.shape(1), grain_for(kGrain, pitch),
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t line = begin; line < end; ++line) {
                   float* first = out.data<float>() + line * pitch;
                   body(line, first, first + pitch);
                 }
               });
}

void add_enlarged(const Array& x, const Array& y, const Array& out) {
  for_lines(out, [&](int64_t line, float* to, const float* end) HWY_ATTR {
    const int64_t channels = out.shape(3);
    Repeating xs(x, out, line);
    for (Repeating ys(y, out, line); to < end; to += channels) {
      const float* a = xs.next();
      const float* b = ys.next();
      for_vectors<float>(channels,
                         [&](auto at) HWY_ATTR { at.store(at.load(a) + at.load(b), to); });
    }
  });
}

void concat_enlarged(std::span<const Array> parts, const Array& out) {
  for_lines(out, [&](int64_t line, float* first, const float* end) HWY_ATTR {
    const int64_t channels = out.shape(3);
    for (int64_t offset = 0; const Array& part : parts) {
      const int64_t count = part.shape(3);
      Repeating pixels(part, out, line);
      for (float* to = first; to < end; to += channels) {
        const float* from = pixels.next();
        for_vectors<float>(count, [&](auto at) HWY_ATTR { at.store(at.load(from), to + offset); });
      }
      offset += count;
    }
  });
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(add_enlarged);
HWY_EXPORT(concat_enlarged);

}  // namespace umiak::cpu

namespace umiak::packed {

using namespace cpu;

void add_enlarged(const Array& x, const Array& y, const Array& out) {
  HWY_DYNAMIC_DISPATCH(add_enlarged)(x, y, out);
}

void concat_enlarged(std::span<const Array> parts, const Array& out) {
  HWY_DYNAMIC_DISPATCH(concat_enlarged)(parts, out);
}

}  // namespace umiak::packed
#endif
