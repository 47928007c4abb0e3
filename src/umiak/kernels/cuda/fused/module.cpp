#include "umiak/kernels/cuda/fused/module.h"

#include <map>
#include <mutex>

#include "umiak/kernels/cuda/fused/recorder.h"

namespace umiak::cuda::fused {
namespace {

/// With more it starts over, from the disk.
constexpr size_t kMostModules = 1024;

std::shared_ptr<const Module> module_for(const Program& program) {
  // Never freed, since the driver may be gone by the process's end.
  static auto& modules = *new std::map<Program, std::shared_ptr<const Module>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (const auto found = modules.find(program); found != modules.end()) return found->second;
  if (modules.size() == kMostModules) modules.clear();
  return modules.emplace(program, build(program)).first->second;
}

}  // namespace

std::function<void()> fuse(std::span<const FusedOp> ops) {
  std::optional<Recording> recording = record(ops);
  std::shared_ptr<const Module> module = recording ? module_for(recording->program) : nullptr;
  if (module == nullptr) return {};
  return [module, recorded = *std::move(recording)] { module->launch(recorded.arguments); };
}

}  // namespace umiak::cuda::fused
