#pragma once

#include "umiak/kernels/indexing.h"

namespace umiak::cpu {

/// A copy of `x` to which `scatter` has added `updates`, with the same bits. It is made a block at
/// a time in the cache, so no row of it is fetched again. Has no data where that would gain
/// nothing.
Array scatter_add_by_blocks(const Array& x, const Selector& where, const Array& updates);

}  // namespace umiak::cpu
