#pragma once

// What the passes know of quantised models.

#include "umiak/inference/draft.h"
#include "umiak/kernels/packed.h"

namespace umiak::inference {

inline constexpr const char* kRounding = "quantize";

/// The call that rounds each element to a level, and gives that times `step`.
struct Rounding {
  packed::Quantizer quantizer;
  float step = 1;

  Tensors operator()(TensorList inputs) const;
};

struct Rounded {
  VariableId source;
  Rounding rounding;
};

/// How the operation at `reader` could compute a variable itself, if a Rounding gives it.
std::optional<Rounded> rounded_for(const Draft& draft, VariableId id, size_t reader);

/// A weight as levels of int8, with what one is worth in each output channel.
struct WeightLevels {
  Tensor levels;
  std::vector<double> steps;
};

/// Nothing unless the weight is that, to the rounding of float32. So it does not matter in which
/// form the model stored it.
std::optional<WeightLevels> as_levels(const Tensor& weight, int channel_axis);

}  // namespace umiak::inference
