// Copies of one row, whose length is known only at run time. Included once for each SIMD target.

#if defined(UMIAK_KERNELS_CPU_ROW_COPY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UMIAK_KERNELS_CPU_ROW_COPY_INL_H
#undef UMIAK_KERNELS_CPU_ROW_COPY_INL_H
#else
#define UMIAK_KERNELS_CPU_ROW_COPY_INL_H
#endif

#include <hwy/cache_control.h>

#include <cstring>

#include "umiak/core/array.h"
#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// Copies a row of exactly kBytes.
template <size_t kBytes>
struct ExactCopy {
  static HWY_INLINE void row(std::byte* to, const std::byte* from, int64_t /*bytes*/) {
    std::memcpy(to, from, kBytes);
  }
};

/// Copies a row of more than kBytes and at most twice that, as two pieces that may overlap.
template <size_t kBytes>
struct EndsCopy {
  static HWY_INLINE void row(std::byte* to, const std::byte* from, int64_t bytes) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + bytes - kBytes, from + bytes - kBytes, kBytes);
  }
};

/// Copies a row of a cache line or more.
struct LinesCopy {
  static HWY_INLINE void line(std::byte* to, const std::byte* from) {
    for (int64_t at = 0; at < 64; at += kLanes<uint8_t>) {
      const WholeVector<uint8_t> vector{at};
      vector.store(vector.load(reinterpret_cast<const uint8_t*>(from)),
                   reinterpret_cast<uint8_t*>(to));
    }
  }
  static HWY_INLINE void row(std::byte* to, const std::byte* from, int64_t bytes) {
    for (int64_t at = 0; at + 64 < bytes; at += 64) line(to + at, from + at);
    line(to + bytes - 64, from + bytes - 64);
  }
};

/// Copies a row of whole cache lines, to an aligned place, without reading that place first.
struct StreamingCopy {
  static HWY_INLINE void row(std::byte* to, const std::byte* from, int64_t bytes) {
    const Tag<uint32_t> d;
    for (int64_t at = 0; at < bytes; at += kLanes<uint32_t> * 4) {
      hn::Stream(hn::LoadU(d, reinterpret_cast<const uint32_t*>(from + at)), d,
                 reinterpret_cast<uint32_t*>(to + at));
    }
  }
};

inline bool is_worth_streaming(const Array& out, int64_t row_bytes) {
  // An output this large would leave nothing of use in the caches.
  constexpr int64_t kStreamBytes = int64_t{24} << 20;
  return out.byte_size() >= kStreamBytes && row_bytes % 64 == 0;
}

/// Calls `visitor.operator()<Copy>()` with the copy for rows of `bytes`.
template <class Visitor>
auto visit_row_copy(int64_t bytes, const Visitor& visitor) {
  if (bytes >= 64) return visitor.template operator()<LinesCopy>();
  if (bytes > 32) return visitor.template operator()<EndsCopy<32>>();
  if (bytes > 16) return visitor.template operator()<EndsCopy<16>>();
  if (bytes > 8) return visitor.template operator()<EndsCopy<8>>();
  if (bytes == 8) return visitor.template operator()<ExactCopy<8>>();
  if (bytes > 4) return visitor.template operator()<EndsCopy<4>>();
  if (bytes == 4) return visitor.template operator()<ExactCopy<4>>();
  if (bytes > 1) return visitor.template operator()<EndsCopy<2>>();
  return visitor.template operator()<ExactCopy<1>>();
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
