#pragma once

// Paddle 3.3's branches and loops cannot hand on a tensor without elements: an `if` gives a broken
// one, and a `while` silently keeps the value before. So a tensor that may be empty is handed on as
// its elements and one more, followed by its shape if it is no vector.

#include "umiak/formats/pir_writer/builder.h"

namespace umiak::pir_writer {

/// Pads those values whose entry in `declared` leaves room for no elements.
Tensors padded(TensorList values, const Specs& declared);

/// Specs that fit whatever `padded` gives for values that have the specs `actual`.
Specs padded_specs(const Specs& declared, const Specs& actual);

/// Undoes `padded`, for values that have the specs `actual`.
Tensors unpadded(TensorList values, const Specs& declared, const Specs& actual);

}  // namespace umiak::pir_writer
