#pragma once

// The histories of views after a write. However a view was made, it is a window on its base: a
// shape, strides and an offset. The base must be contiguous.

#include "umiak/dispatch/tensor.h"

namespace umiak {

/// The edge of `view`, read from `base` as that is now. It shares the sink of the view's `earlier`
/// edge, if there is one.
Edge edge_of_window(const Tensor& base, const Array& view, const Edge& earlier);

/// The edge of `base` after the elements that `view` shares with it took view's history.
Edge edge_of_overwritten(const Tensor& base, const Tensor& view);

}  // namespace umiak
