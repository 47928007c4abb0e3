#pragma once

// The CPU's kernels for a model whose weights never change. Weights are laid out once for the SIMD
// registers, images are contiguous float32 [batch, height, width, channels], and what follows a
// product is applied while its result is in the cache. No code or plan depends on an image's size.
//
// In a quantised model a product's input may be levels in int8, and so may its result.

#include <optional>
#include <span>

#include "umiak/kernels/activation.h"
#include "umiak/kernels/convolution.h"
#include "umiak/kernels/pooling.h"

namespace umiak::packed {

/// A float's level is `x * factor`, rounded, between bounds that int8 holds.
struct Quantizer {
  float factor;
  float low;
  float high;
  /// Otherwise halves go away from zero.
  bool ties_to_even;
};

/// `curve(x) * gain + shift`. A residual is added before the curve, or last.
struct Finish {
  std::optional<Curve> curve;
  float gain = 1;
  float shift = 0;
  bool adds_last = false;
  /// It comes after all that, for an `out` of int8.
  std::optional<Quantizer> quantizer;
};

struct Weights {
  /// For each group, panels of a few vectors' width, each of `rows` rows: the first sums and
  /// then the weights. Those of levels end with gains and biases.
  Array panels;
  int64_t groups = 1;
  /// The inputs and the outputs of one group.
  int64_t depth = 0;
  int64_t width = 0;
  int64_t rows = 0;
};

/// From contiguous [groups, depth, width] and [groups * width]. A convolution's depth runs over the
/// window's rows, its columns, and the group's channels.
Weights pack(const Array& matrices, const Array& bias);

/// The same for an `x` of int8, from matrices of floats that are levels too. Their products are
/// summed exactly, to a depth of kMostLevels, and then take a gain for each output.
Weights pack_levels(const Array& matrices, const Array& gains, const Array& bias);
inline constexpr int64_t kMostLevels = 1 << 15;

/// Whether those products take one instruction for four levels.
bool has_vnni();

// A `residual` is null, or lies as `out` does.

/// For each row of `out`, the groups' parts of that row of `x` times their matrices.
void multiply(const Array& x, const Weights& weights, const Finish& finish, const Array* residual,
              const Array& out);

void convolve(const Array& x, const Sliding& window, const Weights& weights, const Finish& finish,
              const Array* residual, const Array& out);

/// For a window of 3 by 3 with strides of 1, by Winograd's method: 16 results from 36 products, or
/// 4 from 16. It computes in floats. `pack_winograd` takes contiguous [3, 3, inputs, outputs] and
/// [outputs].
Weights pack_winograd(const Array& filters, const Array& bias);
void convolve_winograd(const Array& x, const Sliding& window, const Weights& weights,
                       const Finish& finish, const Array* residual, const Array& out);

/// A transposed convolution whose windows tile `out`. The width runs over the window's rows, its
/// columns, and the channels.
void spread(const Array& x, const Weights& weights, const Finish& finish, const Array& out);

/// Each channel by itself. `weights` is [1 + the window's elements, channels], with the bias first.
/// They are floats for an `x` of int8 too.
void convolve_depthwise(const Array& x, const Sliding& window, const Array& weights,
                        const Finish& finish, const Array* residual, const Array& out);

/// Applies it to `out` in place.
void apply(const Finish& finish, const Array& out);

/// The levels of contiguous floats, in int8. Like a product that gives levels, it refuses a NaN.
void quantize(const Quantizer& quantizer, const Array& x, const Array& out);
[[noreturn]] void refuse_nan();

/// Their levels times `step`, in float32. A NaN stays.
void round_trip(const Quantizer& quantizer, float step, const Array& x, const Array& out);

/// The pixels of contiguous [batch, 3, height, width], as most models' inputs are.
void interleave(const Array& planes, const Array& out);

/// The maxima of the boxes that take one interval of each. A NaN wins.
void max_pool(const Array& x, const Intervals& rows, const Intervals& columns, const Array& out);

/// The mean of each image's pixels.
void average(const Array& x, const Array& out);

/// `x` times `gates` [batch, channels]. `out` may be `x`.
void gate(const Array& x, const Array& gates, const Array& out);

// These first repeat the pixels of each part until it is as tall and as wide as `out`.

/// `out` may be one of the two.
void add_enlarged(const Array& x, const Array& y, const Array& out);
void concat_enlarged(std::span<const Array> parts, const Array& out);

}  // namespace umiak::packed
