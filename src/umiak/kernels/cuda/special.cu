#include "umiak/kernels/cuda/launch.h"
#include "umiak/kernels/cuda/special.h"
#include "umiak/kernels/special_values.h"

namespace umiak::cuda {
namespace {

template <class T>
void special_as(Special function, const Array& x, const Array& y, const Array& out) {
  launch(out.size(),
         [=, first = pointer<T>(x), second = pointer<T>(y), to = pointer<T>(out)] UMIAK_DEVICE(
             int64_t i) { to[i] = element::special(function, first[i], second[i]); });
}

}  // namespace

void special(Special function, const Array& x, const Array& y, const Array& out) {
  visit_dtype(out.dtype(), [&]<class T>() {
    if constexpr (!ComplexElement<T>) special_as<T>(function, x, y, out);
  });
}

}  // namespace umiak::cuda
