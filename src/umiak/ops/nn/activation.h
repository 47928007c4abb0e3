#pragma once

// Each activation takes a floating tensor, and neither it nor its gradient overflows on the way to
// a finite result.

#include "umiak/ops/nn/channels.h"

namespace umiak {

/// `x` times the normal distribution function of `x`, or times its approximation by tanh.
Tensor gelu(const Tensor& x, bool approximate = false);

/// `x * sigmoid(x)`.
Tensor silu(const Tensor& x);

/// `x * tanh(softplus(x))`.
Tensor mish(const Tensor& x);

/// `x` with its negative elements scaled: by a number, or by one weight for all or each channel.
Tensor leaky_relu(const Tensor& x, double slope);
Tensor prelu(const Tensor& x, const Tensor& weight, Channels channels);

/// `x` where it is positive, and elsewhere `alpha * expm1(x)`.
Tensor elu(const Tensor& x, double alpha);

/// `scale * elu(x, alpha)`.
Tensor selu(const Tensor& x, double scale, double alpha);

/// `x` where it is positive, and elsewhere `alpha * expm1(x / alpha)`.
Tensor celu(const Tensor& x, double alpha);

/// `x` held between two bounds, which for `relu6` are 0 and 6. On a bound, the gradient is zero.
Tensor hardtanh(const Tensor& x, double min, double max);
Tensor relu6(const Tensor& x);

/// `slope * x + offset` held between 0 and 1.
Tensor hardsigmoid(const Tensor& x, double slope, double offset);

/// `x * relu6(x + 3) / 6`.
Tensor hardswish(const Tensor& x);

/// `log1p(exp(beta * x)) / beta`, or `x` where `beta * x` is above the threshold.
Tensor softplus(const Tensor& x, double beta, double threshold);

/// `x / (1 + |x|)`.
Tensor softsign(const Tensor& x);

/// Zero within `threshold` of zero. Elsewhere `x`, which `softshrink` moves that much towards zero.
Tensor hardshrink(const Tensor& x, double threshold);
Tensor softshrink(const Tensor& x, double threshold);

/// `x - tanh(x)`.
Tensor tanhshrink(const Tensor& x);

/// `x` where it is above the threshold, and elsewhere `value`.
Tensor thresholded_relu(const Tensor& x, double threshold, double value);

/// The first half of `axis` times the sigmoid of the second.
Tensor glu(const Tensor& x, int64_t axis);

/// The softmax of `x` plus Gumbel noise, over `temperature`. With `hard` its values are one-hot,
/// and its gradient stays that of the softmax.
Tensor gumbel_softmax(const Tensor& x, double temperature, bool hard, int64_t axis);

}  // namespace umiak
