#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace umiak::python {

/// Whether a Python frame runs code of this package.
bool is_own_code(nanobind::handle frame);

/// The file and line of the innermost call from outside this package.
std::string find_origin();

}  // namespace umiak::python
