#include "umiak/kernels/fft.h"

#include <algorithm>
#include <cstdlib>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"

namespace pocketfft {

/// Older releases ask for sizes that are no multiple of the alignment, which AddressSanitizer
/// refuses. Later ones have their own in `detail`, which hides this.
[[maybe_unused]] static void* aligned_alloc(size_t alignment, size_t size) {
  return std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
}

}  // namespace pocketfft

#define POCKETFFT_NO_MULTITHREADING
#define POCKETFFT_CACHE_SIZE 16
#include UMIAK_POCKETFFT

namespace umiak::cpu {
namespace {

constexpr int64_t kElementsPerThread = 4096;

pocketfft::stride_t byte_strides(const Array& x) {
  pocketfft::stride_t strides(x.strides().begin(), x.strides().end());
  for (ptrdiff_t& stride : strides) stride *= x.item_size();
  return strides;
}

template <class T>
void transform_as(const Array& x, bool inverse, T scale, const Array& out) {
  using Complex = std::complex<T>;
  const Shape& signal = (is_complex(x.dtype()) ? out : x).shape();
  const pocketfft::shape_t shape(signal.begin(), signal.end());
  const pocketfft::stride_t from = byte_strides(x);
  const pocketfft::stride_t to = byte_strides(out);
  const size_t axis = shape.size() - 1;
  if (!is_complex(x.dtype())) {
    pocketfft::r2c(shape, from, to, axis, !inverse, x.data<T>(), out.data<Complex>(), scale);
  } else if (!is_complex(out.dtype())) {
    pocketfft::c2r(shape, from, to, axis, !inverse, x.data<Complex>(), out.data<T>(), scale);
  } else {
    pocketfft::c2c(shape, from, to, {axis}, !inverse, x.data<Complex>(), out.data<Complex>(),
                   scale);
  }
}

/// All three kernels, which the dtypes tell apart. Threads share out the longest axis of lines.
void transform(const Array& x, bool inverse, double scale, const Array& out) {
  if (out.size() == 0) return;
  const auto run = [&](const Array& lines, const Array& results) {
    if (real_dtype(x.dtype()) == DType::Float64)
      return transform_as(lines, inverse, scale, results);
    transform_as(lines, inverse, static_cast<float>(scale), results);
  };
  if (x.rank() == 1) return run(x, out);
  const Shape& shape = x.shape();
  const auto axis =
      static_cast<int>(std::max_element(shape.begin(), shape.end() - 1) - shape.begin());
  parallel_for(shape[axis], grain_for(kElementsPerThread, x.size() / shape[axis]),
               [&](int64_t begin, int64_t end) {
                 run(x.slice(axis, begin, end - begin), out.slice(axis, begin, end - begin));
               });
}

}  // namespace

void install(FftKernels& table) {
  table.fft.function = table.real_fft.function = table.hermitian_fft.function = transform;
}

}  // namespace umiak::cpu
