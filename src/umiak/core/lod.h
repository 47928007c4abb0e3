#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace umiak {

/// Levels of detail: how a tensor's rows group into nested sequences. Each level holds offsets into
/// the next one, and the last holds offsets of rows.
using Lod = std::vector<std::vector<int64_t>>;

/// Returns what is wrong with `lod`, if anything is. Without `rows`, any number of them will do.
std::optional<std::string> lod_fault(const Lod& lod, std::optional<int64_t> rows = {});

/// Returns one level of a valid LoD as offsets of rows.
std::vector<int64_t> row_offsets(const Lod& lod, size_t level);

}  // namespace umiak
