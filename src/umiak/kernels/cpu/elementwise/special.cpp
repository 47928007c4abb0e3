#include "umiak/kernels/cpu/elementwise/special.h"

#include "umiak/core/parallel.h"
#include "umiak/kernels/special_values.h"

namespace umiak::cpu {

void special(Special function, const Array& x, const Array& y, const Array& out) {
  constexpr int64_t kGrain = 1024;
  visit_dtype(out.dtype(), [&]<class T>() {
    parallel_for(out.size(), kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        out.data<T>()[i] = element::special(function, x.data<T>()[i], y.data<T>()[i]);
    });
  });
}

}  // namespace umiak::cpu
