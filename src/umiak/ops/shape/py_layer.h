#pragma once

#include "umiak/dispatch/call.h"

namespace umiak {

/// A copy of what the forward of a PyLayer made of `inputs`, in a model whose files cannot hold its
/// backward. A gradient that would pass through it to them is an error.
Tensor py_layer_result(const Tensor& result, TensorList inputs);

}  // namespace umiak
