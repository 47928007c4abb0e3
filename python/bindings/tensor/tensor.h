#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

nb::handle define_tensor_class(nb::module_& module);

/// Every initialised Tensor that Python's collector tracks.
nb::list live_tensors();

}  // namespace umiak::python
