#include "umiak/core/storage.h"

#include "umiak/core/gpu.h"

namespace umiak {

void Storage::allocate_by_gpu(size_t bytes) {
  require_backend(place_);
  data_ = gpu().allocate(bytes, place_);
  block_ = {data_, data_, bytes};
  use_on(gpu().current_stream());
}

void Storage::release_by_gpu() noexcept {
  if (block_.base != nullptr) loaded_gpu.load()->release(data_, block_.capacity, place_, streams_);
  if (owner_ != nullptr && streams_ != 0) loaded_gpu.load()->give_back(std::move(owner_), streams_);
}

}  // namespace umiak
