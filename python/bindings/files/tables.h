#pragma once

#include "bindings/machinery/convert.h"
#include "umiak/formats/model.h"

namespace umiak::python {

/// A `_core.ServedTable` for each.
nb::list handles_of(const tables::ServedTables& served);

}  // namespace umiak::python
