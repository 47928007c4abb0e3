#pragma once

#include "umiak/core/array.h"

namespace umiak::cpu {

void searchsorted(const Array& sorted, const Array& values, bool right, const Array& out);

}  // namespace umiak::cpu
