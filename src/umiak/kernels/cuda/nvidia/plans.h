#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "umiak/kernels/cuda/driver.h"

namespace umiak::cuda {

/// A library's plans, by the numbers that describe their problems. When it is full it starts over.
template <class Plan>
class Plans {
 public:
  template <class... Arguments>
  Plan& find(const std::vector<int64_t>& problem, const Arguments&... arguments) {
    if (const auto found = plans_.find(problem); found != plans_.end()) return *found->second;
    if (plans_.size() == Plan::kMostKept) {
      // Queued work may still read a plan's memory.
      driver::wait(driver::current_stream);
      plans_.clear();
    }
    return *plans_.emplace(problem, std::make_unique<Plan>(arguments...)).first->second;
  }

 private:
  std::map<std::vector<int64_t>, std::unique_ptr<Plan>> plans_;
};

/// One thread's use of the current stream's `State`, which holds a library's handle and plans.
template <class State>
class Turn {
 public:
  Turn() : slot_(slots()[driver::current_stream]), lock_(slot_.mutex) {
    driver::select();
    if (slot_.state == nullptr) slot_.state = new State;
  }

  State* operator->() const { return slot_.state; }

 private:
  struct Slot {
    std::mutex mutex;
    /// Never freed, since the library may be gone by the process's end.
    State* state = nullptr;
  };

  static std::array<Slot, driver::kStreams>& slots() {
    static std::array<Slot, driver::kStreams> all;
    return all;
  }

  Slot& slot_;
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace umiak::cuda
