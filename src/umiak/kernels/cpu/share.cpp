#include "umiak/kernels/cpu/share.h"

#include "umiak/core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/share.cpp"
#include <hwy/foreach_target.h>

#include "umiak/kernels/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {

size_t pick_share(const int64_t* __restrict keys, int64_t count, Share share, int64_t scale,
                  int shift, uint32_t* __restrict picks) {
  if (share.count == 1) {
    for (int64_t i = 0; i < count; ++i) picks[i] = static_cast<uint32_t>(i);
    return static_cast<size_t>(count);
  }
  std::array<uint32_t, Picker::kBatch> owners;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t place = (static_cast<uint32_t>(keys[i]) * static_cast<uint32_t>(scale)) >> shift;
    owners[i] = ((place * 0x9E3779B1U) >> 16) * static_cast<uint32_t>(share.count) >> 16;
  }
  const Tag<uint32_t> d;
  size_t picked = 0;
  for_vectors<uint32_t>(count, [&](auto at) HWY_ATTR {
    const auto positions = hn::Add(hn::Iota(d, 0), splat(static_cast<uint32_t>(at.offset)));
    const auto own =
        hn::And(hn::Eq(at.load(owners.data()), splat(static_cast<uint32_t>(share.which))),
                hn::Lt(positions, splat(static_cast<uint32_t>(count))));
    hn::StoreU(hn::Compress(positions, own), d, picks + picked);
    picked += hn::CountTrue(d, own);
  });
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
