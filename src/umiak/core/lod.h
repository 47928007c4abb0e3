#pragma once

#include <cstdint>
#include <vector>

namespace umiak {

/// Levels of detail: how a tensor's rows group into nested sequences. Each level holds offsets into
/// the next one, and the last holds offsets of rows.
using Lod = std::vector<std::vector<int64_t>>;

}  // namespace umiak
