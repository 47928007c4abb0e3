#pragma once

// Paddle's binary form of a tensor, in which parameter files are written. It holds no name.

#include <string_view>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The dense tensors, with their LoDs, that lie back to back in `bytes`. No tensor is allocated
/// before its elements are known to be there.
Tensors read_tensor_streams(const Check& check, std::string_view bytes);

}  // namespace umiak
