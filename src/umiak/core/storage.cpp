#include "umiak/core/storage.h"

#include "umiak/core/gpu.h"

namespace umiak {

std::shared_ptr<Recipe> Storage::recipe() {
  if (data() != nullptr) return nullptr;
  const std::scoped_lock lock(mutex_);
  return recipe_;
}

void Storage::fulfil(Storage& computed) {
  std::shared_ptr<Recipe>
      done;  // Its end takes other storages' locks, and so comes after this one.
  const std::scoped_lock lock(mutex_);
  if (recipe_ == nullptr) return;
  done = std::move(recipe_);
  small_ = computed.small_;
  std::swap(block_, computed.block_);
  streams_ = computed.streams_.load();
  data_.store(block_.base != nullptr ? block_.data : small_.data(), std::memory_order_release);
}

void Storage::allocate_by_gpu(size_t bytes) {
  require_backend(place_);
  data_ = gpu().allocate(bytes, place_);
  block_ = {data(), data(), bytes};
  use_on(gpu().current_stream());
}

void Storage::release_by_gpu() noexcept {
  if (block_.base != nullptr) loaded_gpu.load()->release(data(), block_.capacity, place_, streams_);
  if (owner_ != nullptr && streams_ != 0) loaded_gpu.load()->give_back(std::move(owner_), streams_);
}

}  // namespace umiak
