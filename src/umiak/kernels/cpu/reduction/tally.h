#pragma once

// Counting integers in a table that has a slot for each value.

#include <optional>

#include "umiak/kernels/sorting.h"

namespace umiak::cpu {

/// The `bincount` kernel.
Array bincount(const Array& x, const Array* weights, int64_t min_length);

/// The `group_rows` kernel for contiguous int64 values, if they lie close enough together.
std::optional<RowGroups> group_by_table(const Array& x);

}  // namespace umiak::cpu
