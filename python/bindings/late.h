#pragma once

#include "bindings/function.h"

namespace umiak::python {

/// Records a call in which a program's variable stands for an axis, a size or a number, whose value
/// is known only when the program runs. The call is then made again, with all values at hand.
///
/// Returns nothing if the function does not give tensors. `definition` and `names` must last.
std::optional<nb::object> record_late_call(const Definition& definition, Definition::Values values,
                                           Definition::Names names);

}  // namespace umiak::python
