#include "umiak/core/storage.h"

#include "umiak/core/gpu.h"

namespace umiak {

void Storage::allocate_by_gpu(size_t bytes) {
  require_backend(place_);
  data_ = gpu().allocate(bytes, place_);
  block_ = {data_, data_, bytes};
}

void Storage::release_by_gpu() const noexcept {
  loaded_gpu.load()->release(data_, block_.capacity, place_);
}

}  // namespace umiak
