#pragma once

namespace umiak::python {

/// Whether this thread runs eager code for `jit.save`, and so reads unknown sizes as variables.
bool is_exporting();

}  // namespace umiak::python
