#pragma once

#include <array>
#include <cstdint>

namespace umiak::cpu {

/// Calls `use(find(i))` for each i below `count`, in order, but a few `find`s before their `use`s.
///
/// It is for loops whose stores go where a load says. Where speculative store bypass is off, as in
/// many virtual machines, each load waits for the addresses of all stores before it, and such a
/// loop would take the whole latency of `find` for every item.
template <class Find, class Use>
[[gnu::always_inline]] inline void for_each_staged(int64_t count, const Find& find,
                                                   const Use& use) {
  constexpr int64_t kStage = 8;
  int64_t i = 0;
  for (; i + kStage <= count; i += kStage) {
    std::array<decltype(find(i)), kStage> found;
#pragma GCC unroll 8
    for (int64_t j = 0; j < kStage; ++j) found[j] = find(i + j);
#pragma GCC unroll 8
    for (int64_t j = 0; j < kStage; ++j) use(found[j]);
  }
  for (; i < count; ++i) use(find(i));
}

}  // namespace umiak::cpu
