#pragma once

#include <map>
#include <memory>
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
      driver::wait();
      plans_.clear();
    }
    return *plans_.emplace(problem, std::make_unique<Plan>(arguments...)).first->second;
  }

 private:
  std::map<std::vector<int64_t>, std::unique_ptr<Plan>> plans_;
};

}  // namespace umiak::cuda
