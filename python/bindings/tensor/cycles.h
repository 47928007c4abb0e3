#pragma once

#include <memory>

#include "bindings/machinery/convert.h"
#include "umiak/dispatch/grad_node.h"

namespace umiak::python {

/// A reference that only `node` may keep. Python's collector sees it, so a hook or a rule that
/// leads back to its own tensor does not keep itself alive. It may be dropped on any thread.
std::shared_ptr<PyObject> held_by(const GradNode* node, nb::handle object);

}  // namespace umiak::python
