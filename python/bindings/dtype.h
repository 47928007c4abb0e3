#pragma once

#include "bindings/convert.h"

namespace umiak::python {

void define_dtypes(nb::module_& module);

}  // namespace umiak::python
