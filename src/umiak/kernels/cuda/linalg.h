#pragma once

#include "umiak/core/array.h"

namespace umiak::cuda {

void svd(const Array& x, const Array& u, const Array& s, const Array& vt);

}  // namespace umiak::cuda
