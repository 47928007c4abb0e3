#pragma once

// Random values with a parameter for each element. No gradient passes through them.

#include "umiak/dispatch/tensor.h"

namespace umiak {

// These keep their input's floating dtype, and give NaN where it is negative.

/// Gamma values of scale 1, which are never rounded to zero.
Tensor standard_gamma(const Tensor& concentrations);
Tensor poisson(const Tensor& rates);

/// The int64 number of successes in `counts` trials. The two broadcast.
Tensor binomial(const Tensor& counts, const Tensor& chances);

}  // namespace umiak
