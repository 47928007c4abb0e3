#include "umiak/dispatch/fusion/streams.h"

#include <mutex>

#include "umiak/dispatch/fusion/recipe.h"
#include "umiak/kernels/gpu_kernels.h"

namespace umiak {
namespace {

struct GpuValues {
  std::mutex mutex;
  /// A value stays until it has been computed, so that no thread goes on before that.
  std::vector<std::weak_ptr<Storage>> deferred;
  std::atomic<int> threads_aside = 0;
  /// Lies behind the work of all values, unless there are newer ones.
  std::unique_ptr<GpuEvent> computed;
  bool has_newer = false;

  void forget_computed() {
    std::erase_if(deferred, [](const std::weak_ptr<Storage>& each) {
      const std::shared_ptr<Storage> value = each.lock();
      return value == nullptr || value->data() != nullptr;
    });
  }
};

GpuValues& values() {
  // Never destroyed, since threads may outlive the process's statics.
  static auto* const instance = new GpuValues;
  return *instance;
}

/// A thread has one while it is not on the default stream.
struct Aside {
  Aside() { ++values().threads_aside; }
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;
  ~Aside() { --values().threads_aside; }
};

}  // namespace

bool gpu_can_defer() {
  return values().threads_aside == 0 && gpu().current_stream() == 0 && gpu_kernels().can_fuse();
}

bool note_gpu_value(std::weak_ptr<Storage> value) {
  GpuValues& all = values();
  const std::scoped_lock lock(all.mutex);
  if (all.threads_aside > 0) return false;
  if (all.deferred.size() == all.deferred.capacity()) all.forget_computed();
  all.deferred.push_back(std::move(value));
  all.has_newer = true;
  return true;
}

void compute_gpu_values() {
  std::unique_lock lock(values().mutex);
  values().forget_computed();
  const std::vector<std::weak_ptr<Storage>> deferred = values().deferred;
  lock.unlock();
  // The latest first, which computes those behind it in the same kernel.
  for (auto each = deferred.rbegin(); each != deferred.rend(); ++each) {
    if (const std::shared_ptr<Storage> value = each->lock()) compute(*value);
  }
}

void switch_stream(int stream) {
  thread_local std::unique_ptr<Aside> own;
  auto aside = stream != 0 ? std::make_unique<Aside>() : nullptr;
  if (aside) {
    // Any wait for the default stream, such as `item`, may have come before a value's work did.
    compute_gpu_values();
    GpuValues& all = values();
    const std::scoped_lock lock(all.mutex);
    if (all.has_newer) {
      all.computed = gpu().make_event(false);
      all.computed->record(0);
      all.has_newer = false;
    }
    if (all.computed) all.computed->hold_back(stream);
  }
  gpu().set_stream(stream);
  own = std::move(aside);
}

}  // namespace umiak
