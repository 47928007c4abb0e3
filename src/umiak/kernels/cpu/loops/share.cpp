#include "umiak/kernels/cpu/loops/share.h"

#include <bit>

#include "umiak/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/loops/share.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

/// For each byte, the positions of its set bits. Highway 1.0's `Compress` builds such a table anew
/// in every call.
constexpr auto kSetBits = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    size_t found = 0;
    for (unsigned rest = byte; rest != 0; rest &= rest - 1) {
      table[byte][found++] = static_cast<uint8_t>(std::countr_zero(rest));
    }
  }
  return table;
}();

size_t pick_share(const int64_t* __restrict keys, int64_t count, Share share, int64_t scale,
                  int shift, uint32_t* __restrict picks) {
  if (share.count == 1) {
    for (int64_t i = 0; i < count; ++i) picks[i] = static_cast<uint32_t>(i);
    return static_cast<size_t>(count);
  }
  std::array<uint32_t, Picker::kBatch + 8> owners;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t place = (static_cast<uint32_t>(keys[i]) * static_cast<uint32_t>(scale)) >> shift;
    owners[i] = ((place * 0x9E3779B1U) >> 16) * static_cast<uint32_t>(share.count) >> 16;
  }
  const hn::CappedTag<uint32_t, 8> d;
  const hn::Rebind<uint8_t, decltype(d)> narrow;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  std::fill_n(owners.data() + count, lanes, share.count);  // nobody's
  size_t picked = 0;
  for (int64_t first = 0; first < count; first += lanes) {
    const auto own =
        hn::Eq(hn::LoadU(d, owners.data() + first), hn::Set(d, static_cast<uint32_t>(share.which)));
    std::array<uint8_t, 8> bits{};
    hn::StoreMaskBits(d, own, bits.data());
    const auto found = hn::PromoteTo(d, hn::LoadU(narrow, kSetBits[bits[0]].data()));
    hn::StoreU(hn::Add(found, hn::Set(d, static_cast<uint32_t>(first))), d, picks + picked);
    picked += hn::CountTrue(d, own);
  }
  return picked;
}

}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {

HWY_EXPORT(pick_share);

void for_shares(int64_t wanted, FunctionRef<void(Share)> body) {
  const int64_t count = std::clamp<int64_t>(wanted, 1, thread_count());
  parallel_for(count, 1, [&](int64_t begin, int64_t end) {
    for (int64_t which = begin; which < end; ++which) body({which, count});
  });
}

std::span<const uint32_t> Picker::pick(const int64_t* keys, int64_t count) {
  return {picks_.data(),
          HWY_DYNAMIC_DISPATCH(pick_share)(keys, count, share_, scale_, shift_, picks_.data())};
}

}  // namespace umiak::cpu
#endif
