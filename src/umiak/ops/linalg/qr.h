#pragma once

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The Q with orthonormal columns and the upper triangular R whose product is `x`. Q is square in
/// mode "complete", no wider than it must be in "reduced", and empty in "r".
Tensors qr(const Tensor& x, const std::string& mode = "reduced");

}  // namespace umiak
