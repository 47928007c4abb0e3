#pragma once

// Paddle's binary form of a tensor, in which parameter files are written. It holds no name.

#include <string_view>

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The tensors that lie back to back in `bytes`: dense ones with their LoDs, but SelectedRows where
/// `are_sparse` says so. No tensor is allocated before its elements are known to be there.
Tensors read_tensor_streams(const Check& check, std::string_view bytes,
                            const std::vector<bool>& are_sparse = {});

std::string tensor_stream(const Tensor& x);

}  // namespace umiak
