#include "umiak/core/generator.h"

#include <atomic>
#include <random>
#include <utility>

namespace umiak {
namespace {

/// Atomics and no lock, which a fork could leave held.
struct Generator {
  std::atomic<uint64_t> seed;
  std::atomic<uint64_t> offset = 0;
};

Generator& generator() {
  static Generator instance{[] {
    std::random_device device;
    return std::uniform_int_distribution<uint64_t>()(device);
  }()};
  return instance;
}

constinit thread_local RandomStream fixed;

}  // namespace

RandomStream generator_state() { return {generator().seed, generator().offset}; }

void set_generator_state(const RandomStream& state) {
  generator().seed = state.seed;
  generator().offset = state.offset;
}

RandomStream reserve_random_stream() {
  if (fixed.seed != 0) return {fixed.seed, fixed.offset++};
  return {generator().seed, generator().offset++};
}

FixedSeed::FixedSeed(int64_t seed) : before_(std::exchange(fixed, {static_cast<uint64_t>(seed)})) {}

FixedSeed::~FixedSeed() { fixed = before_; }

}  // namespace umiak
