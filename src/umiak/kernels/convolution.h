#pragma once

#include "umiak/kernels/kernel.h"

namespace umiak {

struct Backend;

/// A window that slides over the one to three spatial axes of [batch, channels, ...], with an entry
/// for each of them. It starts `before` places ahead of the first element, and finds zeros outside.
struct Sliding {
  Dims size;
  Dims stride;
  Dims dilation;
  Dims before;

  /// The number of places from the first element that it reads to the last.
  int64_t extent(int axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
};

/// An uninitialised [batch, channels, ...] whose channels lie side by side in memory.
inline Array channels_last_array(const Spec& spec, Place place) {
  const int last = spec.shape.rank() - 1;
  return Array({spec.shape.erase(1).insert(last, spec.shape[1]), spec.dtype}, place)
      .move_axis(last, 1);
}

/// Whether an array's elements lie so, without gaps.
inline bool is_channels_last(const Array& x) {
  return x.move_axis(1, x.rank() - 1).is_contiguous();
}

struct Convolution {
  /// Its three arrays.
  enum Role : uint8_t { kInput, kWeight, kOutput };

  Sliding window;
  int64_t groups = 1;
  Role wanted = kOutput;
};

/// All arrays of one call have one floating dtype, which for patches is float32 or float64.
struct ConvolutionKernels {
  /// Writes the wanted one of input [n, c, ...], weight [o, c / groups, ...] and output [n, o,
  /// ...]. The output is the input's correlation with the weight, plus the `bias` [o] if that is
  /// not null. Either of the others is its own gradient, given the output's. On a GPU, the wanted
  /// array may be channels-last.
  Kernel<void(const Convolution& how, const std::array<Array, 3>& arrays, const Array* bias)>
      convolve{"convolve"};

  /// Copies the windows of `x` to [n, c, the window's elements, its positions...].
  Kernel<void(const Array& x, const Sliding& window, const Array& out)> extract_patches{"unfold"};

  /// The adjoint: each element of `out` is the sum of the patches' elements that stand for it.
  Kernel<void(const Array& patches, const Sliding& window, const Array& out)> sum_patches{"fold"};
};

// Two ways to `convolve` with a backend's other kernels, for what its library does not take.

/// For contiguous arrays of float32 or float64.
void convolve_by_patches(const Backend& on, const Convolution& how,
                         const std::array<Array, 3>& arrays, const Array* bias);

/// For 16-bit arrays, in float32.
void convolve_widened(const Backend& on, const Convolution& how, const std::array<Array, 3>& arrays,
                      const Array* bias);

}  // namespace umiak
