#pragma once

// Tensors that have a shape and a dtype but no memory: lazy parameters, and those that were
// cleared.

#include "umiak/dispatch/tensor.h"

namespace umiak::python {

bool is_initialized(const Tensor& tensor);

/// Where it lies, or will once it has memory.
Place destination_of(const Tensor& tensor);

/// Whether it is one of `paddle.sparse`'s tensors.
bool is_coo_or_csr(const Tensor& tensor);

}  // namespace umiak::python
