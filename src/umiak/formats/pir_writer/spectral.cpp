// Fourier transforms, and what prepares their signals.

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// `x` cut, or padded with zeros, to `length` on `axis`.
Tensor fit(const Tensor& x, int axis, int64_t length) {
  const int64_t size = x.shape(axis);
  if (size == length) return x;
  Numbers sizes = sizes_of(x);
  sizes[static_cast<size_t>(axis)] = length;
  const Tensor enough =
      size > length ? x : concat(Tensors{x, expand_to(scalar(0, x.dtype()), sizes)}, axis);
  return reshape_to(narrow(enough, axis, 0, length), sizes);
}

Tensor write_fft(const Call& call) {
  const Dims& axes = call.dims("axes");
  const Dims& sizes = call.dims("sizes");
  const bool to_real = !is_complex(call.out().dtype);
  const bool of_real = call.text("real_side") == "input";
  const DType dtype = complex_dtype(call.out().dtype);
  Tensor x = cast(call.x(), of_real ? real_dtype(dtype) : dtype);
  for (int i = 0; i < sizes.rank(); ++i) {
    const bool is_half = to_real && i == sizes.rank() - 1;
    x = fit(x, static_cast<int>(axes[i]), is_half ? sizes[i] / 2 + 1 : sizes[i]);
  }
  Settings settings{{"axes", int64s(axes)},
                    {"normalization", call.text("norm")},
                    {"forward", !call.flag("inverse")}};
  if (of_real) settings.emplace_back("onesided", true);
  if (to_real) settings.emplace_back("last_dim_size", sizes.empty() ? int64_t{0} : sizes.back());
  return emit(of_real ? "fft_r2c" : to_real ? "fft_c2r" : "fft_c2c", {x}, settings, call.out());
}

Tensor write_shift(const Call& call) {
  const Dims& axes = call.dims("axes");
  const int64_t sign = call.flag("inverse") ? -1 : 1;
  computed::Integers shifts;
  for (const int64_t axis : axes) {
    const Operand size = size_of(call.x(), static_cast<int>(axis));
    shifts.push_back(size.is_tensor() ? Operand(floor_divide(size, 2) * sign)
                                      : Operand(size.scalar().integer() / 2 * sign));
  }
  return axes.empty() ? call.x() : computed::roll(call.x(), shifts, axes);
}

Tensor write_frame(const Call& call) {
  return emit(
      "frame", {call.x()},
      {{"frame_length", call.integer("length")}, {"hop_length", call.integer("hop")}, {"axis", -1}},
      call.out());
}

}  // namespace

Rules spectral_rules() {
  return {
      {"fft ifft rfft irfft hfft ihfft stft", write_fft},
      {"fftshift ifftshift", write_shift},
      {"frame", write_frame},
  };
}

}  // namespace umiak::pir_writer
