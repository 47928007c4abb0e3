#pragma once

// A graph whose edges come again and again is sorted by target, once. Each node's sum then stays in
// registers, where edges in any order must read and write it each time.

#include <memory>

#include "umiak/kernels/host/csr.h"
#include "umiak/kernels/indexing.h"

namespace umiak::cpu {

/// The sources of each target, in the order of their edges, which have been checked against the
/// numbers of both.
using SortedEdges = std::shared_ptr<const host::SortedEntries>;

/// Null until these very indices have come a few times, with no write to them in between. `check`
/// throws for an index out of range, and is called before they are sorted.
SortedEdges sorted_edges(const Selector& from, int64_t sources, const Selector& to, int64_t targets,
                         FunctionRef<void()> check);

}  // namespace umiak::cpu
