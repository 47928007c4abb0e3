#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/complex.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/fft.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

FftOptions options_of(Op op) {
  return {"fft",
          {},
          Dims(op.integers("axes")),
          operators::choice<FftNorm>(op, "normalization", "backward ortho forward"),
          !op.flag("forward")};
}

Tensor from_real(Op op) {
  return (op.flag("onesided") ? fft_of_real : fft)(op.dense("X"), options_of(op));
}

/// Only the last of the axes has a stated size, so it is transformed apart.
Tensor to_real(Op op) {
  FftOptions others = options_of(op);
  op.check.value(!others.axes.empty(), "needs at least one axis");
  FftOptions last = others;
  last.axes = {others.axes.back()};
  others.axes = others.axes.erase(others.axes.rank() - 1);
  if (const int64_t size = op.integer("last_dim_size"); size != 0) last.sizes = {size};
  return fft_to_real(others.axes.empty() ? op.dense("X") : fft(op.dense("X"), others), last);
}

Tensor frames(Op op) {
  const int64_t axis = op.integer("axis");
  op.check.value(axis == 0 || axis == -1, "axis must be 0 or -1, got ", axis);
  const Tensor cut = frame(moveaxis(op.dense("X"), {axis}, {-1}), op.integer("frame_length"),
                           op.integer("hop_length"));
  return axis == 0 ? moveaxis(cut, {-1, -2}, {0, 1}) : cut;
}

Tensor overlapped(Op op) {
  const int64_t axis = op.integer("axis");
  op.check.value(axis == 0 || axis == -1, "axis must be 0 or -1, got ", axis);
  const int64_t hop = op.integer("hop_length");
  if (axis == -1) return overlap_add(op.dense("X"), hop);
  return reverse_axes(overlap_add(reverse_axes(op.dense("X")), hop));
}

Tensor short_time_spectra(Op op) {
  return stft(op.dense("X"), op.dense("Window"),
              {op.integer("n_fft"),
               op.integer("hop_length"),
               {},
               op.flag("normalized"),
               op.flag("onesided")});
}

}  // namespace

Rows spectral_rows() {
  return {
      {"as_complex",
       "(Tensor x) -> out",
       {.body = [](Op op) { return as_complex(op.dense("X")); }}},
      {"as_real", "(Tensor x) -> out", {.body = [](Op op) { return as_real(op.dense("X")); }}},
      {"complex",
       "(Tensor real, Tensor imag) -> out",
       {.body =
            [](Op op) { return binary(BinaryOp::Complex, op.dense("Real"), op.dense("Imag")); }}},
      {"fft_c2c",
       "(Tensor x, int64[] axes, str normalization, bool forward) -> out",
       {.body = [](Op op) { return fft(op.dense("X"), options_of(op)); }}},
      {"fft_r2c",
       "(Tensor x, int64[] axes, str normalization, bool forward, bool onesided) -> out",
       {.body = from_real}},
      {"fft_c2r",
       "(Tensor x, int64[] axes, str normalization, bool forward, int64 last_dim_size=0) -> out",
       {.body = to_real}},
      {"frame", "(Tensor x, int frame_length, int hop_length, int axis) -> out", {.body = frames}},
      {"overlap_add", "(Tensor x, int hop_length, int axis=-1) -> out", {.body = overlapped}},
      {"stft",
       "(Tensor x, Tensor window, int n_fft, int hop_length, bool normalized, bool onesided) -> "
       "out",
       {.body = short_time_spectra}},
  };
}

}  // namespace umiak::schema
