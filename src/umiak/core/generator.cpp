#include "umiak/core/generator.h"

#include <atomic>
#include <random>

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

}  // namespace

RandomStream generator_state() { return {generator().seed, generator().offset}; }

void set_generator_state(const RandomStream& state) {
  generator().seed = state.seed;
  generator().offset = state.offset;
}

RandomStream reserve_random_stream() { return {generator().seed, generator().offset++}; }

}  // namespace umiak
