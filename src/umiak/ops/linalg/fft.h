#pragma once

// Discrete Fourier transforms over distinct `axes`. `sizes` is empty, or has the length of the
// signal on each of them, to which the input is cut or padded with zeros.

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"
#include "umiak/ops/shape/pad.h"

namespace umiak {

/// The direction that divides by the signal's length. With `Ortho`, both divide by its root.
enum class FftNorm : uint8_t { Backward, Ortho, Forward };

inline std::string_view name_of(FftNorm which) {
  return std::array{"backward", "ortho", "forward"}[static_cast<size_t>(which)];
}

struct FftOptions {
  std::string_view name;
  Dims sizes;
  Dims axes;
  FftNorm norm = FftNorm::Backward;
  bool inverse = false;
  UMIAK_FIELDS(name, sizes, axes, norm, inverse)
};

/// A complex result.
Tensor fft(const Tensor& x, const FftOptions& options);

/// For a real `x`: on the last of the axes, just the first half, which fixes the other.
Tensor fft_of_real(const Tensor& x, const FftOptions& options);

/// The real transform of an `x` that is such a half.
Tensor fft_to_real(const Tensor& x, const FftOptions& options);

/// With the zero frequency moved to the middle of each of `axes`, or with `inverse` back from
/// there.
Tensor fft_shift(const Tensor& x, const Dims& axes, bool inverse);

/// The windows of `length` elements that start `hop` apart on the last axis, as [..., length,
/// frames].
Tensor frame(const Tensor& x, int64_t length, int64_t hop);

/// The adjoint of `frame`: the sum of such windows, each at its place.
Tensor overlap_add(const Tensor& frames, int64_t hop);

struct StftOptions {
  /// The length of a frame, and the distance from one to the next.
  int64_t length;
  int64_t hop;
  /// How the signal is continued for half a frame at each end, if it is.
  std::optional<PadMode> margins;
  bool normalized = false;
  bool onesided = true;
};

/// The spectrum of each frame of the last axis, as [..., frequencies, frames]. The window is
/// centred in a frame, and is zero beyond its own length.
Tensor stft(const Tensor& x, const Tensor& window, const StftOptions& options);

}  // namespace umiak
