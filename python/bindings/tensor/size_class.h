#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// The shape as a `paddle.Size`.
nb::object size_list(const Shape& shape);

}  // namespace umiak::python
