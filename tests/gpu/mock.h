#pragma once

// For NVIDIA's libraries on the mock GPU, which are done by the CPU's kernels.

#include "umiak/kernels/cuda/launch.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda::mock {

/// The same memory, for the CPU's kernels. Like a kernel's pointer, it keeps nothing alive.
inline Array seen(const Array& x) {
  if (!x.has_data()) return x;
  return {std::make_shared<Storage>(pointer(x), Place{}, nullptr), pointer(x), x.spec(),
          x.strides()};
}

inline const Backend& cpu() { return backend_for({}); }

/// Calls `work` with what the CPU sees of the arrays, when the stream gets there.
template <class Work, class... Arrays>
void later(Work work, const Arrays&... arrays) {
  enqueue([work, ... views = seen(arrays)] { work(views...); });
}

}  // namespace umiak::cuda::mock
