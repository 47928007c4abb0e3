#pragma once

#include "umiak/core/generator.h"
#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

/// What makes up for the dropped elements.
enum class DropoutMode : uint8_t {
  /// Training divides by `1 - p`.
  Upscale,
  /// Inference multiplies by `1 - p`.
  Downscale,
  /// Training drops to the floor of SELU, and restores a mean of 0 and a variance of 1.
  Alpha,
};

inline std::string_view name_of(DropoutMode which) {
  return std::array{"upscale_in_train", "downgrade_in_infer", "alpha"}[static_cast<size_t>(which)];
}

struct DropoutOptions {
  /// The probability that an element is dropped.
  double p = 0.5;
  /// The axes along which draws differ; all of them if there are none.
  Dims axes;
  bool training = true;
  DropoutMode mode = DropoutMode::Upscale;
  UMIAK_FIELDS(p, axes, training, mode)

  DropoutOptions for_test() const { return {p, axes, false, mode}; }
};

/// `x` with random elements dropped in training. A program cloned for testing does inference.
Tensor dropout(const Tensor& x, const DropoutOptions& options);

/// Upscaling dropout of values, with the choices that `stream` makes.
Tensor dropout_from(const RandomStream& stream, const Tensor& x, double p);

}  // namespace umiak
