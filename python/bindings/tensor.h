#pragma once

#include "bindings/convert.h"

namespace umiak::python {

nb::handle define_tensor_class(nb::module_& module);

}  // namespace umiak::python
