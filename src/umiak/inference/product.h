#pragma once

// A convolution or a matrix product with constant weights, and all that has been joined to it.

#include "umiak/graph/program.h"
#include "umiak/kernels/packed.h"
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

  int64_t channels() const { return kind == Kind::Convolution ? weight.shape(0) : weight.shape(1); }

  /// Packs the weights, and returns the call. Its inputs are `x` and perhaps a residual.
  Operation::Call compile() const;
};

}  // namespace umiak::inference
