#pragma once

// Gathers and scatters whose selector has `along`, by reading that one index. Each returns false
// where the general kernel is needed, as for an index that is negative or out of range. A scatter
// has then written nothing.

#include "umiak/kernels/indexing.h"

namespace umiak::cpu {

bool gather_along(const Array& x, const Selector& where, const Array& out);

bool scatter_along(const Array& target, const Selector& where, const Array& updates,
                   Combine combine);

}  // namespace umiak::cpu
