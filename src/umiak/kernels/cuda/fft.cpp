#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

void fft(const Array& x, bool inverse, double scale, const Array& out) {
  if (out.size() == 0) return;
  const Backend& on = kernels();
  const int64_t length = x.shape().back();
  const Array lines = on.copy_of(x);
  if (length > 1) library::transform(on.reshape(lines, {x.size() / length, length}), inverse);
  if (scale == 1) return on.copy(lines, out);
  on.binary(BinaryOp::Multiply, x.dtype(), lines, Scalar(scale), out);
}

}  // namespace

void install(FftKernels& table) { table.fft.function = fft; }

}  // namespace umiak::cuda
