#include "umiak/kernels/cuda/backend.h"
#include "umiak/kernels/cuda/libraries.h"

namespace umiak::cuda {
namespace {

Array conjugate(const Array& x) {
  const Array out = fresh(x.shape(), x.dtype());
  kernels().unary(UnaryOp::Conj, x.dtype(), x, out);
  return out;
}

/// The unscaled transform of `lines`, which are contiguous and are used up, in a new array.
Array transform(const Array& lines, bool inverse, const Spec& spec) {
  const Backend& on = kernels();
  const int64_t count = lines.size() / lines.shape().back();
  if (lines.size() == count && spec.shape.back() == 1) return on.copy_of(lines, spec.dtype);
  const Array out = fresh(spec.shape, spec.dtype);
  library::transform(on.reshape(lines, {count, lines.shape().back()}), inverse,
                     on.reshape(out, {count, spec.shape.back()}));
  return out;
}

void deliver(const Array& result, double scale, const Array& out) {
  if (scale == 1) return kernels().copy(result, out);
  kernels().binary(BinaryOp::Multiply, out.dtype(), result, Scalar(scale), out);
}

void fft(const Array& x, bool inverse, double scale, const Array& out) {
  if (out.size() == 0) return;
  deliver(transform(kernels().copy_of(x), inverse, out.spec()), scale, out);
}

// The library has each real transform in one direction. The other is its conjugate.

void real_fft(const Array& x, bool inverse, double scale, const Array& out) {
  if (out.size() == 0) return;
  const Array half = transform(kernels().copy_of(x), false, out.spec());
  deliver(inverse ? conjugate(half) : half, scale, out);
}

void hermitian_fft(const Array& x, bool inverse, double scale, const Array& out) {
  if (out.size() == 0) return;
  const Backend& on = kernels();
  const Array half = inverse ? on.copy_of(x) : conjugate(x);
  // The terms that mirror themselves count as real, and cuFFT's result is undefined unless they
  // are.
  const int64_t length = out.shape().back();
  const bool has_nyquist = length % 2 == 0;
  const Array ends = half.slice(x.rank() - 1, 0, has_nyquist ? 2 : 1, has_nyquist ? length / 2 : 1);
  on.copy(on.copy_of(ends, out.dtype()), ends);
  deliver(transform(half, true, out.spec()), scale, out);
}

}  // namespace

void install(FftKernels& table) {
  table.fft.function = fft;
  table.real_fft.function = real_fft;
  table.hermitian_fft.function = hermitian_fft;
}

}  // namespace umiak::cuda
