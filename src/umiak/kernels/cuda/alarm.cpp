#include "umiak/kernels/cuda/alarm.h"

#include <mutex>
#include <optional>

namespace umiak::cuda {
namespace {

void rearm(const FaultSlot& slot) {
  static constexpr int kUnclaimed = 0;
  slot.fault->describe = nullptr;
  driver::upload(reinterpret_cast<const std::byte*>(&kUnclaimed), slot.word, sizeof(int));
  // The next kernel may be on another stream.
  driver::wait(driver::current_stream);
}

FaultSlot make_slot() {
  std::byte* record = driver::allocate_pinned(sizeof(Fault));
  std::byte* word = driver::allocate(sizeof(int));
  if (record == nullptr || word == nullptr) {
    Check{"device"}.fail(ErrorKind::Memory, "the GPU has no memory left");
  }
  const FaultSlot slot{new (record) Fault, word, reinterpret_cast<int*>(driver::address(word))};
  rearm(slot);
  return slot;
}

void throw_fault_in(const FaultSlot& slot) {
  if (slot.fault->describe == nullptr) return;
  const Fault fault = *slot.fault;
  rearm(slot);
  fault.describe(Check{fault.op.data()}, fault);
}

/// The slots of threads that have ended. Their kernels may still be running.
struct Orphans {
  std::mutex mutex;
  std::vector<FaultSlot> slots;
};

Orphans& orphans() {
  static auto* const instance = new Orphans;
  return *instance;
}

struct OwnSlot {
  ~OwnSlot() {
    if (!slot) return;
    const std::scoped_lock lock(orphans().mutex);
    orphans().slots.push_back(*slot);
  }

  std::optional<FaultSlot> slot;
};

thread_local OwnSlot own;

}  // namespace

FaultSlot fault_slot() {
  if (own.slot) return *own.slot;
  const std::scoped_lock lock(orphans().mutex);
  if (orphans().slots.empty()) return own.slot.emplace(make_slot());
  own.slot = orphans().slots.back();
  orphans().slots.pop_back();
  return *own.slot;
}

void throw_fault() {
  if (own.slot) throw_fault_in(*own.slot);
  const std::scoped_lock lock(orphans().mutex);
  for (const FaultSlot& slot : orphans().slots) throw_fault_in(slot);
}

}  // namespace umiak::cuda
