#pragma once

#include "umiak/graph/program.h"

namespace umiak {

/// Appends one operation that, in each run, takes the gradients of `targets` with respect to
/// `sources` from that run's own tape. Returns a variable `name@GRAD` for each source, or an
/// undefined tensor where no gradient can arrive. Seeds that are undefined or left off are ones.
Tensors append_gradients(TensorList targets, TensorList sources, TensorList seeds = {},
                         TensorList constants = {});

}  // namespace umiak
