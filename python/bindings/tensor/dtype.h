#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

void define_dtypes(nb::module_& module);

}  // namespace umiak::python
