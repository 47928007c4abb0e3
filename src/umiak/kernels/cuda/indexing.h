#pragma once

#include "umiak/kernels/indexing.h"

namespace umiak::cuda {

void gather(const Array& x, const Selector& where, const Array& out);
void scatter(const Array& target, const Selector& where, const Array& updates, Combine combine);
void send(const Array& x, const Selector& from, const Array* weights, const Selector& to,
          const Array& target);

/// Raises the alarm for an index out of range, and then sets the int32 `flag` if there is one.
void check_indices(const Shape& table, const Selector& where, int32_t* flag = nullptr);

}  // namespace umiak::cuda
