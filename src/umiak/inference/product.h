#pragma once

// A convolution or a matrix product with constant weights, and all that has been joined to it.

#include "umiak/graph/program.h"
#include "umiak/inference/quantizers.h"
#include "umiak/ops/image/convolution.h"

namespace umiak::inference {

/// `x * gain + shift`, with one of each for every channel.
struct ChannelMap {
  std::vector<double> gain;
  std::vector<double> shift;
};

struct Product {
  enum class Kind : uint8_t { Matrix, Convolution, TiledTranspose };

  Kind kind;
  /// In float32, as the operator has it.
  Tensor weight;
  ConvOptions options;
  /// For a matrix: how many of the input's axes make its rows, if not all but the last.
  std::optional<int> row_axes;
  /// For a matrix: the rank that the input must have, if what was joined depends on it.
  std::optional<int> rank;
  /// Whether a residual must have the result's rank, as the model declares that it has.
  bool has_one_rank = false;
  ChannelMap map;
  packed::Finish finish;
  /// If it has one, that gives its input, and the weight is levels too.
  std::optional<packed::Quantizer> quantizer;
  /// Whether the operation before it may have applied that already.
  bool takes_levels = false;

  int channel_axis() const { return kind == Kind::Convolution ? 0 : 1; }
  int64_t channels() const { return weight.shape(channel_axis()); }

  /// Packs the weights, and returns the call. Its inputs are `x` and perhaps a residual.
  Operation::Call compile() const;
};

/// If a compiled product is at that position, one that gives the levels of its result where it can.
std::optional<Operation> giving_levels(const Draft& draft, size_t position,
                                       const packed::Quantizer& quantizer);

}  // namespace umiak::inference
