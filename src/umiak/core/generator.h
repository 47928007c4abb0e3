#pragma once

#include <array>
#include <cstdint>

namespace umiak {

/// An endless sequence of random bits, any part of which can be computed without the rest.
struct RandomStream {
  uint64_t seed = 0;
  uint64_t offset = 0;

  /// The 128 bits at `position`: Philox4x32-10 (Salmon and others, 2011) with the seed as its key
  /// and (position, offset) as its counter.
  constexpr std::array<uint32_t, 4> block(uint64_t position) const {
    constexpr uint64_t kLow = 0xFFFFFFFF;
    // Words are held in 64 bits, so that a loop over positions needs no shuffles to vectorise.
    uint64_t a = position & kLow;
    uint64_t b = position >> 32;
    uint64_t c = offset & kLow;
    uint64_t d = offset >> 32;
    for (uint64_t round = 0; round < 10; ++round) {
      const uint64_t first = a * 0xD2511F53;
      const uint64_t second = c * 0xCD9E8D57;
      a = (second >> 32) ^ b ^ ((seed + round * 0x9E3779B9) & kLow);
      b = second & kLow;
      c = (first >> 32) ^ d ^ (((seed >> 32) + round * 0xBB67AE85) & kLow);
      d = first & kLow;
    }
    return {static_cast<uint32_t>(a), static_cast<uint32_t>(b), static_cast<uint32_t>(c),
            static_cast<uint32_t>(d)};
  }

  friend bool operator==(const RandomStream&, const RandomStream&) = default;
};

/// The process's generator, whose state is the next stream that it will hand out. Until it is set,
/// the seed comes from the system.
RandomStream generator_state();
void set_generator_state(const RandomStream& state);

/// Returns a stream that no other caller gets. An op takes one each time that it runs.
RandomStream reserve_random_stream();

/// Until the end of the scope, this thread's streams follow from `seed` alone, unless that is 0.
class FixedSeed {
 public:
  explicit FixedSeed(int64_t seed);
  FixedSeed(const FixedSeed&) = delete;
  FixedSeed& operator=(const FixedSeed&) = delete;
  ~FixedSeed();

 private:
  RandomStream before_;
};

}  // namespace umiak
