// A team's threads, as fibers. One warp at a time runs as far as it can, and both warps and lanes
// go in a seeded order, so a kernel that lacks a barrier reads what is not yet or no longer there.

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdlib>
#include <numeric>
#include <random>

#include "umiak/kernels/cuda/launch.h"

namespace umiak::cuda {
namespace {

namespace context = boost::context;

constexpr Check kCheck{"mock GPU"};
constexpr size_t kStack = 64 << 10;
/// What a block may have without asking for more.
constexpr size_t kSharedBytes = 48 << 10;

enum class State : uint8_t { Ready, Shuffling, AtBarrier, Done };

struct Lane {
  context::fiber fiber;
  context::fiber scheduler;
  State state = State::Ready;
  // Of the shuffle that it is in.
  unsigned members = 0;
  int distance = 0;
  std::span<std::byte> value;
};

class Block {
 public:
  void run(int first, int size, const std::function<void(int)>& member) {
    first_ = first;
    size_ = size;
    member_ = &member;
    poisoned_ = 0;
    order_ = static_cast<int>(random_() % kBlock);
    for (int lane = 0; lane < size; ++lane) lanes_[lane].state = State::Ready;

    // Most kernels never meet, and need only the fiber that shows it.
    const int pioneer = order_ % size;
    resume(pioneer);
    if (lanes_[pioneer].state == State::Done) {
      for (int turn = 1; turn < size; ++turn) member(current_ = pioneer ^ turn);
      return;
    }
    const int width = std::min(size, kWarp);
    const auto count = [&](State state) {
      return std::ranges::count(lanes_.begin(), lanes_.begin() + size, state, &Lane::state);
    };
    while (true) {
      for (int warp = 0; warp < size; warp += width)
        run_warp((warp ^ order_) & (size - width), width);
      if (count(State::Done) == size) return;
      if (count(State::AtBarrier) != size) diverge("some threads of a block miss a barrier");
      for (int lane = 0; lane < size; ++lane) lanes_[lane].state = State::Ready;
      order_ = static_cast<int>(random_() % kBlock);
    }
  }

  int thread() const { return first_ + current_; }

  void barrier() {
    kCheck.value(size_ > kWarp, "a team within a warp has no barrier");
    suspend(State::AtBarrier);
  }

  void shuffle(unsigned members, std::span<std::byte> value, int distance) {
    Lane& own = lanes_[current_];
    own.members = members;
    own.distance = distance;
    own.value = value;
    suspend(State::Shuffling);
  }

  std::byte* shared_memory(size_t bytes) {
    kCheck.value(bytes <= kSharedBytes && size_ > kWarp, "a team cannot have that shared memory");
    if (bytes > poisoned_) std::fill(&shared_[poisoned_], &shared_[bytes], std::byte{0xFF});
    poisoned_ = std::max(poisoned_, bytes);
    return shared_.data();
  }

 private:
  void resume(int number) {
    Lane& lane = lanes_[current_ = number];
    if (!lane.fiber) {
      lane.fiber = {std::allocator_arg, stacks_, [this, &lane, number](context::fiber&& scheduler) {
                      lane.scheduler = std::move(scheduler);
                      (*member_)(number);
                      lane.state = State::Done;
                      return std::move(lane.scheduler);
                    }};
    }
    lane.fiber = std::move(lane.fiber).resume();
  }

  void suspend(State state) {
    Lane& own = lanes_[current_];
    if (!own.scheduler) diverge("some threads of a team wait for one that has ended");
    own.state = state;
    own.scheduler = std::move(own.scheduler).resume();
  }

  /// Until all its lanes have ended, or stand at a barrier.
  void run_warp(int start, int width) {
    const std::span<Lane> warp(&lanes_[start], static_cast<size_t>(width));
    const unsigned all = ~0U >> (kWarp - width) << (first_ + start) % kWarp;
    while (true) {
      for (int turn = 0; turn < width; ++turn) {
        const int lane = start + ((turn ^ order_) & (width - 1));
        if (lanes_[lane].state == State::Ready) resume(lane);
      }
      if (std::ranges::count(warp, State::Shuffling, &Lane::state) == 0) return;
      for (Lane& lane : warp) {
        if (std::exchange(lane.state, State::Ready) != State::Shuffling || lane.members != all ||
            lane.distance != warp[0].distance || lane.value.size() != warp[0].value.size()) {
          diverge("some threads of a warp miss a shuffle");
        }
      }
      for (int lane = 0; lane < width; ++lane) {
        const int other = lane ^ warp[0].distance;
        if (lane < other) std::ranges::swap_ranges(warp[lane].value, warp[other].value);
      }
    }
  }

  [[noreturn]] void diverge(std::string_view how) {
    for (Lane& lane : lanes_) lane.fiber = {};
    kCheck.fail(ErrorKind::Runtime, how);
  }

  static unsigned seed() {
    const char* given = std::getenv("UMIAK_MOCK_SEED");
    return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : 1;
  }

  context::pooled_fixedsize_stack stacks_{kStack};
  std::minstd_rand random_{seed()};
  std::array<Lane, kBlock> lanes_;
  alignas(16) std::array<std::byte, kSharedBytes + 1> shared_{};
  size_t poisoned_ = 0;
  const std::function<void(int)>* member_ = nullptr;
  int first_ = 0;
  int size_ = 1;
  int current_ = 0;
  /// Flips bits of the numbers of warps and lanes, to give their order.
  int order_ = 0;
};

/// Kernels run one at a time.
Block& block() {
  static auto* const instance = new Block;
  return *instance;
}

}  // namespace

void mock::run_team(int first, int size, const std::function<void(int)>& member) {
  block().run(first, size, member);
}

void mock::shuffle_xor(unsigned members, void* value, size_t bytes, int distance) {
  block().shuffle(members, {static_cast<std::byte*>(value), bytes}, distance);
}

std::byte* mock::shared_memory(size_t bytes) { return block().shared_memory(bytes); }
int thread_in_block() { return block().thread(); }
void barrier() { block().barrier(); }

}  // namespace umiak::cuda
