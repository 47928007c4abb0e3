// Copies out the windows of an image, as the rows of a product.
// Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_PATCHES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_PATCHES_INL_H
#undef UMIAK_KERNELS_CPU_PATCHES_INL_H
#else
#define UMIAK_KERNELS_CPU_PATCHES_INL_H
#endif

#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/packed.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Reads and writes up to a vector too much.
template <class T>
HWY_INLINE void copy_vectors(const T* from, int64_t count, T* to) {
  int64_t i = 0;
  do {
    hn::StoreU(hn::LoadU(Tag<T>(), from + i), Tag<T>(), to + i);
    // This keeps the loop from becoming a call of memcpy.
    asm("" : "+r"(i));
  } while ((i += kLanes<T>) < count);
}

/// May write up to a vector too much, and reads as far if that lies before `limit`.
template <class T>
HWY_INLINE void copy_run(const T* from, const T* limit, int64_t count, T* to) {
  if (limit - from < count + kLanes<T>) return static_cast<void>(std::copy_n(from, count, to));
  copy_vectors(from, count, to);
}

/// The patches of `count` of the result's pixels, in one group's `channels`.
template <class T>
HWY_NOINLINE HWY_FLATTEN void copy_patches(const Array& x, const Sliding window, const Shape result,
                                           Interval channels, int64_t first, int64_t count, T* to) {
  const int64_t height = x.shape(1);
  const int64_t width = x.shape(2);
  const int64_t pitch = x.shape(3);
  const int64_t size = channels.length();
  const T* limit = x.data<T>() + x.size();
  const bool has_runs = size == pitch && window.dilation[1] == 1;
  const int64_t run = window.size[1] * size;
  const int64_t gap = window.dilation[0] * width * pitch;
  int64_t column = first % result[2];
  for (int64_t line = first / result[2]; count > 0; ++line, column = 0) {
    const T* image = x.data<T>() + line / result[1] * height * width * pitch;
    const int64_t top = line % result[1] * window.stride[0] - window.before[0];
    const int64_t bottom = top + (window.size[0] - 1) * window.dilation[0];
    const bool is_inside = has_runs && top >= 0 && bottom < height &&
                           limit - image >= (bottom + 1) * width * pitch + kLanes<T>;
    for (; column < result[2] && count > 0; ++column, --count) {
      const int64_t left = column * window.stride[1] - window.before[1];
      if (is_inside && left >= 0 && left + window.size[1] <= width) {
        const T* from = image + (top * width + left) * pitch;
        for (int64_t i = 0; i < window.size[0]; ++i, to += run)
          copy_vectors(from + i * gap, run, to);
        continue;
      }
      for (int64_t y = top; y <= bottom; y += window.dilation[0]) {
        for (int64_t j = 0; j < window.size[1]; ++j, to += size) {
          const int64_t at = left + j * window.dilation[1];
          if (y >= 0 && y < height && at >= 0 && at < width) {
            copy_run(image + (y * width + at) * pitch + channels.begin, limit, size, to);
          } else {
            std::fill_n(to, size, 0);
          }
        }
      }
    }
  }
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
