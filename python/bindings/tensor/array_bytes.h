#pragma once

#include "bindings/machinery/convert.h"

namespace umiak::python {

/// The elements of a pickled array. They are read into umiak's memory, so that the NumPy array
/// around them can become a tensor without a copy.
struct ArrayBytes {
  Array bytes;
  /// Whether somebody else may keep the array, so that a tensor needs a copy after all.
  bool is_shared = false;
};

/// Notes that a value has a second holder, if it is an array around `ArrayBytes`.
void note_shared(nb::handle value);

}  // namespace umiak::python
