#include "umiak/kernels/cpu/reduction/search.h"

#include "umiak/core/element.h"
#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace umiak::cpu {
namespace {

constexpr int64_t kGrain = int64_t{1} << 11;

/// The order of `sort`, in which NaN is highest.
template <class T>
bool precedes(T a, T b) {
  return !(a >= b) && !std::isnan(a);
}

/// Halves without a branch, which random values would mispredict every second time.
template <class T, class Holds>
int64_t count_leading(const T* row, int64_t length, Holds holds) {
  if (length == 0) return 0;
  const T* first = row;
  for (; length > 1; length -= length / 2) first += holds(first[length / 2]) ? length / 2 : 0;
  return first - row + (holds(*first) ? 1 : 0);
}

template <class T>
void search_as(const Array& sorted, const Array& values, bool right, const Array& out) {
  const Array rows = copies().contiguous(sorted, dtype_of<T>());
  const Array sought = copies().contiguous(values, dtype_of<T>());
  const int64_t length = rows.shape(1);
  parallel_for(out.size(), kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const T* row = rows.data<T>() + i / out.shape(1) * length;
      const T value = sought.data<T>()[i];
      out.data<int64_t>()[i] =
          right ? count_leading(row, length, [=](T own) { return !precedes(value, own); })
                : count_leading(row, length, [=](T own) { return precedes(own, value); });
    }
  });
}

}  // namespace

void searchsorted(const Array& sorted, const Array& values, bool right, const Array& out) {
  const auto search = sorted.dtype() == DType::Float64 ? search_as<double>
                      : is_floating(sorted.dtype())    ? search_as<float>
                                                       : search_as<int64_t>;
  search(sorted, values, right, out);
}

}  // namespace umiak::cpu
