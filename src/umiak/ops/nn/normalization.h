#pragma once

// Each of these returns `(x - mean) / sqrt(variance + epsilon) * weight + bias` in x's dtype. They
// differ in which elements share a mean and a variance. The variance is the biased one.

#include "umiak/ops/nn/channels.h"

namespace umiak {

/// Either may be undefined.
struct Affine {
  Tensor weight;
  Tensor bias;
};

/// Over the last axes, which have `shape`. A size of kUnknown there is the input's. The affine
/// terms have an element for each of theirs.
Tensor layer_norm(const Tensor& x, const Shape& shape, const Affine& affine, double epsilon);

/// Over each of `groups` runs of channels in each sample.
Tensor group_norm(const Tensor& x, int64_t groups, const Affine& affine, double epsilon,
                  Channels channels);

/// Over each channel of each sample.
Tensor instance_norm(const Tensor& x, const Affine& affine, double epsilon, Channels channels);

/// Moves the running statistics, in place, towards the average of those that `instance_norm` takes
/// of each sample. They keep the share `momentum`.
void track_instance_statistics(const Tensor& x, const Tensor& running_mean,
                               const Tensor& running_variance, double momentum, Channels channels);

/// Which mean and variance `batch_norm` uses.
enum class Statistics : uint8_t {
  Running,
  Batch,
  /// The batch's, but the running ones in a program cloned for testing.
  BatchUnlessTesting,
};

struct BatchNormOptions {
  Statistics statistics = Statistics::Running;
  /// The share of the running statistics that an update keeps.
  double momentum = 0.9;
  double epsilon = 1e-5;
  Channels channels = Channels::First;
};

/// Over each channel. Using the batch's statistics also moves the running ones towards them, in
/// place. A batch of one value a channel has none, so it uses the running ones and moves nothing.
Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                  const Affine& affine, const BatchNormOptions& options);

}  // namespace umiak
